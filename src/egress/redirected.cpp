#include "egress/redirected.hpp"

#include <poll.h>
#include <sys/socket.h>

#include "base/listeners.hpp"
#include "base/socket_address.hpp"
#include "egress/connection.hpp"

namespace blastwall::egress {
namespace {

constexpr std::size_t kLongestQuery = 1024;

std::optional<Address> address_for(const ProxyContext& context, const NameQuery& query) {
  if (!query.host) return std::nullopt;
  if (query.host->is_loopback()) return kLoopback4;
  const std::optional<Refusal> refusal = refusal_of_name(context.policy, *query.host);
  // In shadow mode it is the connection that goes on record.
  if (!refusal || !context.checkpoint.enforces()) return context.stand_ins.address_of(*query.host);
  // A resolver asks for several types at once.
  if (query.wants_address) static_cast<void>(context.checkpoint.refuse(*refusal, {*query.host}));
  return std::nullopt;
}

/// Empty if the message is no query.
std::string reply_to(const ProxyContext& context, std::string_view message) {
  const std::optional<NameQuery> query = NameQuery::read(message);
  return query ? query->reply(address_for(context, *query)) : "";
}

bool receive_whole(const Fd& socket, void* into, std::size_t size) {
  return std::cmp_equal(recv(socket.get(), into, size, MSG_WAITALL), size);
}

void serve_names_without_lengths(const CurrentContext& current, const Fd& client) {
  std::array<char, kLongestQuery> buffer;
  for (ssize_t size = 0; (size = recv(client.get(), buffer.data(), buffer.size(), 0)) > 0;) {
    const std::string reply = reply_to(current(), {buffer.data(), static_cast<std::size_t>(size)});
    send(client.get(), reply.data(), reply.size(), MSG_NOSIGNAL);
  }
}

void serve_names_by_tcp(const CurrentContext& current, const Fd& client) {
  for (std::uint16_t size = 0; receive_whole(client, &size, sizeof size);) {
    std::string message(ntohs(size), '\0');
    if (message.empty() || !receive_whole(client, message.data(), message.size())) return;
    std::string reply = reply_to(current(), message);
    if (reply.empty()) return;
    reply.insert(0, {static_cast<char>(reply.size() >> 8U), static_cast<char>(reply.size())});
    send(client.get(), reply.data(), reply.size(), MSG_NOSIGNAL);
  }
}

/// Where a connection to the sandbox's loopback leads, if it leaves the sandbox.
std::optional<ProxyPort> proxy_port_at(const Policy& policy, const NetworkDestination& destination) {
  std::optional<ProxyPort> found;
  for (const ProxyPort& proxy_port : proxy_ports_of(policy)) {
    if (proxy_port.port == destination.port && (!found || proxy_port.address == destination.address))
      found = proxy_port;
  }
  return found;
}

bool may_redirect(const ProxyContext& context, const NetworkDestination& destination, Listeners& on_host) {
  if (!destination.address.is_loopback()) {
    const Endpoint endpoint{context.stand_ins.host_at(destination.address), destination.port};
    const std::optional<Refusal> refusal = refusal_for_program(context.policy, endpoint);
    return !context.checkpoint.enforces() || context.checkpoint.heed(refusal, endpoint).has_value();
  }
  if (destination.port == kNamePort || proxy_port_at(context.policy, destination)) return true;
  // Where the host has no server either, nothing is refused: a program waits for its own, or tries a port.
  if (!on_host.at(destination.port).empty())
    static_cast<void>(context.checkpoint.refuse(refusal_of_hosts_port(destination.port),
                                                {Host{"localhost"}, destination.port}));
  return false;
}

void serve_broker(const CurrentContext& current, const Fd& line) {
  Listeners on_host;
  for (NetworkDestination destination; receive_whole(line, &destination, sizeof destination);) {
    const char verdict = may_redirect(current(), destination, on_host) ? 1 : 0;
    send(line.get(), &verdict, 1, MSG_NOSIGNAL);
  }
}

}  // namespace

void serve_redirected(const CurrentContext& current, Fd client, const NetworkDestination& destination) {
  if (destination.port == 0) return serve_broker(current, client);
  const ProxyContext context = current();
  if (!destination.address.is_loopback())
    return serve_direct_connection(context, std::move(client),
                                   {context.stand_ins.host_at(destination.address), destination.port});
  if (const auto proxy_port = proxy_port_at(context.policy, destination))
    return serve_connection(context, std::move(client), *proxy_port);
  const timeval patience{kPatience.count(), 0};
  setsockopt(client.get(), SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof patience);
  if (destination.address == kDatagramNameServer) return serve_names_without_lengths(current, client);
  serve_names_by_tcp(current, client);
}

void serve_names(const CurrentContext& current, const Fd& socket, int lifeline) {
  std::array<pollfd, 2> events{{{socket.get(), POLLIN, 0}, {lifeline, POLLIN, 0}}};
  std::array<char, kLongestQuery> buffer;
  while (poll(events.data(), events.size(), -1) > 0 && events[1].revents == 0) {
    SocketAddress client;
    socklen_t client_size = sizeof client;
    const ssize_t size = recvfrom(socket.get(), buffer.data(), buffer.size(), 0, &client.any, &client_size);
    const std::string reply =
        size > 0 ? reply_to(current(), {buffer.data(), static_cast<std::size_t>(size)}) : "";
    if (!reply.empty()) sendto(socket.get(), reply.data(), reply.size(), 0, &client.any, client_size);
  }
}

}  // namespace blastwall::egress

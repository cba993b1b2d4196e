#include "egress/wire.hpp"

#include <poll.h>
#include <sys/eventfd.h>

#include <list>
#include <thread>

#include "base/socket_address.hpp"
#include "egress/proxy.hpp"
#include "net/dial.hpp"

namespace blastwall::egress {
namespace {

net::Deadline soon() { return net::in(std::chrono::seconds{30}); }

std::string with_length(std::size_t width, const std::string& content) {
  std::string text;
  while (width-- > 0) text += static_cast<char>(content.size() >> (8 * width));
  return text + content;
}

}  // namespace

Peer::Peer(Fd socket) : socket_{std::make_unique<net::SocketStream>(std::move(socket))} {}

void Peer::send(std::string_view data) const {
  stream().send(data);
  stream().drain(soon());
}

void Peer::finish() const { stream().finish(); }

std::string Peer::read_through(std::string_view mark) const {
  std::string text;
  const auto consume = [&](std::string_view input) {
    text += input[0];
    return 1;
  };
  EXPECT_NE(stream().take_until(soon(), consume, [&] { return text.ends_with(mark); }), net::Flow::waiting)
      << text;
  return text;
}

std::string Peer::read(std::size_t count) const {
  std::string text;
  const auto consume = [&](std::string_view input) {
    input = input.substr(0, count - text.size());
    text += input;
    return input.size();
  };
  EXPECT_NE(stream().take_until(soon(), consume, [&] { return text.size() == count; }), net::Flow::waiting);
  return text;
}

std::string Peer::read_all() const { return read(std::string::npos); }

Result<> Peer::start_tls(const std::string& roots, const std::string& name) {
  BW_TRY(tls_, net::TlsClient{roots}.connect(*socket_, parse_host(name).value(), soon()));
  return {};
}

Result<> Peer::accept_tls(const net::Authority& authority, const std::string& name) {
  BW_TRY(tls_, net::accept_tls(*socket_, authority, parse_host(name).value(), soon()));
  return {};
}

Origin::Origin() : listener{socket(AF_INET, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0)} {
  SocketAddress place{kLoopback4, 0};
  socklen_t size = place.size();
  EXPECT_TRUE(bind(listener.get(), &place.any, size) == 0 && listen(listener.get(), SOMAXCONN) == 0 &&
              getsockname(listener.get(), &place.any, &size) == 0);
  number = place.port();
  port = std::to_string(number);
}

Peer Origin::accept() const {
  pollfd event{listener.get(), POLLIN, 0};
  EXPECT_EQ(poll(&event, 1, net::millis_until(soon())), 1);
  return Peer{Fd{accept4(listener.get(), nullptr, nullptr, SOCK_CLOEXEC)}};
}

Peer Origin::connect() const { return Peer{net::dial({&kLoopback4, 1}, number, soon()).value()}; }

bool Origin::has_visitor() const {
  pollfd event{listener.get(), POLLIN, 0};
  return poll(&event, 1, 0) == 1;
}

struct Wire::Running {
  /// The proxy's threads may outlive a test.
  static Running& keep_one() {
    static auto& all = *new std::list<Running>;
    return all.emplace_back();
  }

  Policy policy;
  Counters counters;
  std::mutex mutex;
  Strings rules;
  Proxy proxy{policy, counters, [this](const Incident& incident) {
                const std::scoped_lock lock{mutex};
                rules.push_back(incident.refusal.rule + (incident.is_enforced ? "" : " in shadow"));
              }};
  Origin proxy_port;
  Fd lifeline{eventfd(0, EFD_CLOEXEC)};
  Entrances entrances;
  std::thread thread;
};

Wire::Wire() : running{Running::keep_one()}, policy{running.policy} {
  policy.switches.egress = true;
  policy.allowed_hosts = {site};
  policy.pinned_addresses = {{"site.example", "127.0.0.1"}, {"other.example", "127.0.0.1"}};
}

Wire::~Wire() {
  eventfd_write(running.lifeline.get(), 1);
  if (running.thread.joinable()) running.thread.join();
}

Peer Wire::client() {
  if (!running.thread.joinable()) {
    trust = running.proxy.prepare(false).value();
    running.entrances.listeners.push_back(std::move(running.proxy_port.listener));
    running.entrances.lifeline = running.lifeline.get();
    running.thread = std::thread{[this] { running.proxy.serve(running.entrances); }};
  }
  return running.proxy_port.connect();
}

Peer Wire::tunnel_to(const std::string& authority) {
  Peer peer = client();
  peer.send(concat("CONNECT ", authority, " HTTP/1.1\r\n\r\n"));
  EXPECT_THAT(peer.read_head(), testing::StartsWith("HTTP/1.1 200 "));
  return peer;
}

std::string Wire::get(const std::string& authority, const std::string& fields) {
  return concat("GET http://", authority, "/ HTTP/1.1\r\nHost: ", authority, "\r\n", fields, "\r\n");
}

Strings Wire::rules_audited() const {
  const std::scoped_lock lock{running.mutex};
  return running.rules;
}

std::string hello_message(const Strings& names) {
  std::string extensions;
  for (const std::string& name : names)
    extensions += std::string(2, '\0') + with_length(2, with_length(2, '\0' + with_length(2, name)));
  return '\1' +
         with_length(3, concat("\3\3", std::string(32, 'r'), with_length(1, ""), with_length(2, "\x13\x01"),
                               with_length(1, std::string(1, '\0')), with_length(2, extensions)));
}

std::string in_records(std::string_view message, std::size_t size) {
  std::string records;
  for (std::size_t at = 0; at < message.size(); at += size)
    records += "\x16\3\1" + with_length(2, std::string{message.substr(at, size)});
  return records;
}

}  // namespace blastwall::egress

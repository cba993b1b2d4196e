#include "wall/plan/proxy_ports.hpp"

#include <poll.h>

#include "base/loopback.hpp"
#include "base/socket_address.hpp"
#include "wall/enter/message.hpp"

namespace blastwall::wall {
namespace {

Fd listen_for_names() {
  const SocketAddress place{kNameServer, kNamePort};
  Fd names{socket(AF_INET, SOCK_DGRAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0)};
  const int shares = 1;  // With a name server that a program starts on all addresses.
  setsockopt(names.get(), SOL_SOCKET, SO_REUSEADDR, &shares, sizeof shares);
  return bind(names.get(), &place.any, place.size()) == 0 ? std::move(names) : Fd{};
}

}  // namespace

bool hand_over_listener(int proxy, const Fd& listener) noexcept {
  pollfd room{proxy, POLLOUT, 0};
  poll(&room, 1, -1);
  return send_message(proxy, {Message::Kind::listener}, {listener.get()});
}

bool open_proxy_ports(const ProxyPorts& proxy_ports) noexcept {
  if (proxy_ports.redirections == nullptr) return true;
  const auto hand_over = [&](const Fd& listener) {
    return listener && hand_over_listener(proxy_ports.proxy, listener);
  };
  const auto open_port = [&](const ProxyPort& proxy_port) {
    const Fd listener = listen_at(proxy_port.address, proxy_port.port);
    // A host may have no IPv6.
    return (listener || !proxy_port.address.is_version4()) && hand_over_listener(proxy_ports.proxy, listener);
  };
  return std::ranges::all_of(proxy_ports.all, open_port) &&
         hand_over(listen_at(proxy_ports.redirect_port.address, proxy_ports.redirect_port.port)) &&
         hand_over(listen_for_names());
}

}  // namespace blastwall::wall

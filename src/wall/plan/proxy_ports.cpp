#include "wall/plan/proxy_ports.hpp"

#include <poll.h>
#include <sys/mman.h>

#include <cerrno>
#include <thread>

#include "base/clock.hpp"
#include "base/loopback.hpp"
#include "base/socket_address.hpp"
#include "wall/enter/message.hpp"

namespace blastwall::wall {

Result<std::shared_ptr<SandboxClients>> SandboxClients::make() {
  void* memory =
      mmap(nullptr, sizeof(SandboxClients), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  if (memory == MAP_FAILED) return fail(errno, "map", "memory for the proxy");
  // It is all zeros already, and a constructor would touch every page.
  return std::shared_ptr<SandboxClients>{static_cast<SandboxClients*>(memory),
                                         [](SandboxClients* list) { munmap(list, sizeof *list); }};
}

void SandboxClients::announce(int socket, std::size_t proxy_port) noexcept {
  SocketAddress source;
  socklen_t size = sizeof source;
  if (getsockname(socket, &source.any, &size) == 0 && source.address() == kLoopback4)
    index_by_source_port_[source.port()] = static_cast<std::uint32_t>(proxy_port + 1);
}

bool SandboxClients::admit(int client, std::size_t proxy_port) noexcept {
  SocketAddress source;
  // Unlike getpeername, this still answers after a reset, so that no announcement is left behind.
  socklen_t size = sizeof source.version4;
  if (getsockopt(client, SOL_SOCKET, SO_PEERNAME, &source.any, &size) != 0 || source.address() != kLoopback4)
    return false;
  for (std::chrono::microseconds pause{20}; pause < std::chrono::seconds{2}; pause *= 2) {
    auto expected = static_cast<std::uint32_t>(proxy_port + 1);
    if (index_by_source_port_[source.port()].compare_exchange_strong(expected, 0)) return true;
    std::this_thread::sleep_for(pause);
  }
  return false;
}

bool hand_over_listener(int proxy, const Fd& listener) noexcept {
  pollfd room{proxy, POLLOUT, 0};
  poll(&room, 1, -1);
  return send_message(proxy, {Message::Kind::listener}, {listener.get()});
}

bool open_proxy_ports(const ProxyPorts& proxy_ports) noexcept {
  return std::ranges::all_of(proxy_ports.all, [&](const PlannedProxyPort& planned) {
    const Fd listener = listen_at(planned.proxy_port.address, planned.proxy_port.port);
    // A host may have no IPv6.
    return (listener || !planned.proxy_port.address.is_version4()) &&
           hand_over_listener(proxy_ports.proxy, listener);
  });
}

}  // namespace blastwall::wall

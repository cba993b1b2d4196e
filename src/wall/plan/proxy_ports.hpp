#pragma once

#include <cstdint>
#include <vector>

#include "policy/gateway.hpp"
#include "policy/redirections.hpp"

namespace blastwall::wall {

/// What init needs to give a sandbox its way out.
struct ProxyPorts {
  std::vector<ProxyPort> all;            ///< Those that init opens in the sandbox's own network.
  int proxy = -1;                        ///< Takes their listeners.
  Redirections* redirections = nullptr;  ///< Null if there is no proxy.
  NetworkDestination redirect_port;
  std::uint64_t redirect_inode = 0;  ///< With no namespaces: that of its listener, on the host's loopback.
};

/// Listens at each proxy port in this process's network, then at the redirect port, and then for names. Hands
/// the sockets over in that order. Allocates nothing.
[[nodiscard]] bool open_proxy_ports(const ProxyPorts& proxy_ports) noexcept;
/// Waits until the proxy can take it. Allocates nothing.
[[nodiscard]] bool hand_over_listener(int proxy, const Fd& listener) noexcept;

}  // namespace blastwall::wall

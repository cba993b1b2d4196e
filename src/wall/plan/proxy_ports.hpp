#pragma once

#include <atomic>
#include <cstdint>
#include <memory>
#include <vector>

#include "policy/gateway.hpp"

namespace blastwall::wall {

/// With no namespaces the proxy listens on the host's loopback, where anyone can connect. The broker, which
/// makes the sandbox's connections, notes each one's source port here, in memory that the proxy shares.
class SandboxClients {
 public:
  [[nodiscard]] static Result<std::shared_ptr<SandboxClients>> make();

  void announce(int socket, std::size_t proxy_port) noexcept;
  /// An announcement follows its connection, so this waits a moment for it. Each admits one client.
  [[nodiscard]] bool admit(int client, std::size_t proxy_port) noexcept;

 private:
  std::array<std::atomic<std::uint32_t>, 65536> index_by_source_port_;  ///< A proxy port's index and 1, or 0.
};

struct PlannedProxyPort {
  ProxyPort proxy_port;
  // With no namespaces: the real listener, on the host's loopback.
  std::uint16_t host_port = 0;
  std::uint64_t inode = 0;
};

/// What init needs to give a sandbox its way out.
struct ProxyPorts {
  std::vector<PlannedProxyPort> all;
  int proxy = -1;  ///< Takes the listeners that init makes in the sandbox's network.
  SandboxClients* clients = nullptr;
};

/// Listens at each proxy port in this process's network, and hands the listeners over. Allocates nothing.
[[nodiscard]] bool open_proxy_ports(const ProxyPorts& proxy_ports) noexcept;
/// Waits until the proxy can take it. Allocates nothing.
[[nodiscard]] bool hand_over_listener(int proxy, const Fd& listener) noexcept;

}  // namespace blastwall::wall

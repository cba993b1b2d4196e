#pragma once

#include <memory>

#include "base/child.hpp"
#include "runtime/runtime.hpp"
#include "wall/plan/proxy_ports.hpp"

namespace blastwall {

/// The proxy of one sandbox. It holds the only listeners that lead out, so without it there is no network.
/// It ends with this object, or with this process.
class ProxyProcess {
 public:
  using Admission = decltype(Entrances::is_from_sandbox);
  /// Returns once it is prepared. The caller, or the sandbox's init, then opens the ports and hands each
  /// listener over.
  [[nodiscard]] static Result<std::unique_ptr<ProxyProcess>> start(const Launch& launch,
                                                                   const Admission& is_from_sandbox = {});
  /// For a sandbox with no network of its own. `proxy_ports` then opens the ports.
  [[nodiscard]] static Result<std::unique_ptr<ProxyProcess>> start_on_host_loopback(const Launch& launch);
  ProxyProcess(const ProxyProcess&) = delete;
  ProxyProcess& operator=(const ProxyProcess&) = delete;
  /// Waits until all that it has done is on record.
  ~ProxyProcess();

  [[nodiscard]] bool has_died() const;
  [[nodiscard]] bool hand_over(const Fd& listener) const {
    return wall::hand_over_listener(channel_.get(), listener);
  }
  const Trust& trust() const { return trust_; }
  /// With no namespaces it opens them, on the host's loopback. Otherwise init does.
  [[nodiscard]] Result<wall::ProxyPorts> proxy_ports(const Policy& policy) const;

 private:
  ProxyProcess(Child process, Fd channel) : process_{std::move(process)}, channel_{std::move(channel)} {}

  Child process_;
  Fd channel_;
  std::shared_ptr<wall::SandboxClients> clients_;
  Trust trust_;
};

}  // namespace blastwall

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
  /// For a container or a machine. Returns once it is prepared. The caller then opens the proxy ports, and
  /// hands each listener over.
  [[nodiscard]] static Result<std::unique_ptr<ProxyProcess>> start(const Launch& launch,
                                                                   const Admission& is_from_sandbox);
  /// For the native wall, whose init gets `ports`. A proxy that has nothing to prepare is not waited for.
  [[nodiscard]] static Result<std::unique_ptr<ProxyProcess>> start_for_wall(const Launch& launch,
                                                                            const wall::Spec& spec,
                                                                            wall::ProxyPorts& ports);
  ProxyProcess(const ProxyProcess&) = delete;
  ProxyProcess& operator=(const ProxyProcess&) = delete;
  /// Waits until all that it has done is on record.
  ~ProxyProcess();

  [[nodiscard]] bool has_died() const;
  [[nodiscard]] bool hand_over(const Fd& listener) const {
    return wall::hand_over_listener(channel_.get(), listener);
  }
  /// Empty if it was not waited for.
  const Trust& trust() const { return trust_; }

 private:
  struct Setup;

  static Result<std::unique_ptr<ProxyProcess>> start(const Launch& launch, Setup setup);
  ProxyProcess(Child process, Fd channel) : process_{std::move(process)}, channel_{std::move(channel)} {}

  Child process_;
  Fd channel_;
  std::shared_ptr<Redirections> redirections_;
  Trust trust_;
};

}  // namespace blastwall

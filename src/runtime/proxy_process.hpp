#pragma once

#include <poll.h>

#include <memory>
#include <optional>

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
  /// For the native wall, whose init gets `ports`. Most calls that may reach no host never try, so
  /// theirs starts only at `wake`, and the launch must outlive it.
  [[nodiscard]] static Result<std::unique_ptr<ProxyProcess>> start_for_wall(const Launch& launch,
                                                                            const wall::Spec& spec,
                                                                            wall::ProxyPorts& ports);
  ProxyProcess(const ProxyProcess&) = delete;
  ProxyProcess& operator=(const ProxyProcess&) = delete;
  /// Waits until all that it has done is on record.
  ~ProxyProcess();

  /// Adds what says that a proxy which has not started is needed.
  void add_events(std::vector<pollfd>& events) const;
  [[nodiscard]] bool is_needed();
  /// It forks, so no other thread may hold a lock.
  void wake();

  [[nodiscard]] bool has_died() const;
  [[nodiscard]] bool hand_over(const Fd& listener) const {
    return wall::hand_over_listener(channel_.get(), listener);
  }
  /// Empty if it was not needed from the start.
  const Trust& trust() const { return trust_; }

 private:
  struct Setup;

  explicit ProxyProcess(std::unique_ptr<Setup> setup);
  Result<> fork();
  Result<> start_prepared();

  std::unique_ptr<Setup> setup_;  ///< Until it starts.
  std::optional<Child> process_;
  Fd channel_;
  std::shared_ptr<Redirections> redirections_;
  Trust trust_;
};

}  // namespace blastwall

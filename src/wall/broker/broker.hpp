#pragma once

#include <optional>

#include "wall/broker/sockets.hpp"
#include "wall/broker/trapped_call.hpp"
#include "wall/caps/process_list.hpp"
#include "wall/plan/plan.hpp"

// Nothing here allocates.
namespace blastwall::wall {

/// Answers the system calls that a filter can't judge by their numbers. It runs in init, with the program's
/// user id and no more rights over files. Where the answer depends on a path or an address, the broker makes
/// the call itself, on its own copy, so that nothing can be swapped after the check.
class Broker {
 public:
  using Owner = Watchkeeper;

  Broker(const Plan& plan, ProcessList& processes, Owner& owner) noexcept
      : plan_{plan}, processes_{processes}, owner_{owner}, sockets_{plan, owner} {}

  /// Where there is a file broker, that receives the calls and passes on those that aren't its own. It gets
  /// the listener through `parent`.
  void listen_on(Fd listener, int parent) noexcept;
  int fd() const noexcept { return (passed_on_ ? passed_on_ : listener_).get(); }
  /// False if the file broker has gone.
  [[nodiscard]] bool on_event(int events) noexcept;

 private:
  // Each returns nothing for a system call that it doesn't handle.
  std::optional<Answer> rename(const TrappedCall& call) noexcept;
  std::optional<Answer> link_in_overlay(const TrappedCall& call) const noexcept;
  std::optional<Answer> change_metadata(const TrappedCall& call) const noexcept;
  std::optional<Answer> reach_process(const TrappedCall& call) noexcept;

  int lift(const Fd& parent, const char* name, int depth) noexcept;

  const Plan& plan_;
  ProcessList& processes_;
  Owner& owner_;
  Fd listener_;
  Fd passed_on_;
  Sockets sockets_;
};

}  // namespace blastwall::wall

#pragma once

#include <poll.h>
#include <sys/types.h>

#include <chrono>
#include <memory>
#include <span>
#include <string>

#include "base/clock.hpp"
#include "base/fd.hpp"

namespace blastwall {

/// How long a helper may be silent before it is looked after.
inline constexpr std::chrono::milliseconds kHelperPatience{200};

/// Lets any process find a run's helpers and sandboxes, and continue or kill them, without their help.
///
/// A mark is a lock on one byte of a file, far past its end. The offset holds the process's id, its role and
/// the pid namespace in which that id is valid. A process marks itself or a child that it has not reaped, and
/// the kernel drops the lock with its holder, so a mark never names a stranger.
class ProcessMarks {
 public:
  enum class Role {
    helper,         ///< It is outside the wall.
    pid_namespace,  ///< A sandbox's init. The kernel ends the sandbox with it.
    subreaper,      ///< The init of a sandbox that has no namespaces.
  };
  /// The mark lasts as long as this.
  using Mark = std::shared_ptr<void>;

  /// With no file, nothing is marked or found.
  explicit ProcessMarks(std::string file = {}) : file_{std::move(file)} {}

  [[nodiscard]] Mark mark(pid_t process, Role role) const;
  /// Continues those that are stopped.
  void resume() const;
  /// As `poll` with no time-out, but it calls `resume` whenever nothing has happened for a while.
  int poll_resuming(std::span<pollfd> events) const;
  /// One step of ending a run's processes by force, for a caller that has waited for them since `since`. It
  /// kills the sandboxes and continues the helpers, which then tidy up. A helper that stays stopped, or takes
  /// far too long, is killed too. False once there is no point in waiting on.
  bool force_end(Clock::time_point since) const;

 private:
  std::string file_;
};

}  // namespace blastwall

#pragma once

#include <sys/types.h>

#include <functional>

#include "base/error.hpp"
#include "base/fd.hpp"

namespace blastwall {

/// A cloned process, which is killed and reaped with this object. It sends no SIGCHLD, so a host program's
/// own handling of children neither sees nor disturbs it.
class Child {
 public:
  /// Runs `body` in new namespaces, with all signals blocked. Other threads may have held locks at that
  /// moment, so `body` must not allocate, lock or log.
  [[nodiscard]] static Result<Child> clone(unsigned long namespaces, const std::function<void()>& body);

  /// By the C library's fork, after which `body` may allocate and start threads. It does send SIGCHLD.
  [[nodiscard]] static Result<Child> fork(const std::function<void()>& body);

  Child(Child&&) noexcept = default;
  Child& operator=(Child&&) = delete;
  ~Child();

  pid_t pid() const { return pid_; }
  void signal(int number) const;
  /// Lets it end by itself. It is not reaped yet, so its id stays its own.
  void wait() const;

 private:
  Child(pid_t pid, Fd handle) : pid_{pid}, handle_{std::move(handle)} {}

  pid_t pid_;
  Fd handle_;
};

/// A change of ids cancels this, so it comes after the last one.
[[nodiscard]] bool die_with_parent() noexcept;

/// The caller's handlers mean nothing in a new process. What it ignores may stay ignored, as nohup expects.
void reset_signal_handlers(bool also_ignored) noexcept;
/// Otherwise `pkill -f` of the program would match this process too.
void hide_command_line(const char* name) noexcept;

}  // namespace blastwall

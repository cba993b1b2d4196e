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

/// Changing the process's ids cancels this, so call it after the last such change.
[[nodiscard]] bool die_with_parent() noexcept;

/// Restores the default action of signals. Unless `also_ignored`, ignored ones stay so, as nohup expects.
void reset_signal_handlers(bool also_ignored) noexcept;
/// Replaces this process's name and arguments, so that `pkill -f` of the program doesn't match it too.
void hide_command_line(const char* name) noexcept;

}  // namespace blastwall

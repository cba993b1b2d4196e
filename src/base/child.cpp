#include "base/child.hpp"

#include <sched.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include <cerrno>
#include <csignal>
#include <cstring>

#include "base/blocked_signals.hpp"
#include "base/proc_reading.hpp"

namespace blastwall {

Result<Child> Child::clone(unsigned long namespaces, const std::function<void()>& body) {
  const BlockedSignals blocked;
  int handle = -1;
  const auto pid =
      static_cast<pid_t>(syscall(SYS_clone, namespaces | CLONE_PIDFD, nullptr, &handle, nullptr, 0));
  if (pid == 0) {
    body();
    _exit(0);
  }
  if (pid < 0) return fail(errno, "create", namespaces == 0 ? "a process" : "the sandbox's namespaces");
  return Child{pid, Fd{handle}};
}

Result<Child> Child::fork(const std::function<void()>& body) {
  const pid_t pid = ::fork();
  if (pid == 0) {
    body();
    _exit(0);
  }
  if (pid < 0) return fail(errno, "create", "a process");
  return Child{pid, Fd{syscall(SYS_pidfd_open, pid, 0)}};
}

Child::~Child() {
  if (!handle_) return;
  signal(SIGKILL);
  while (waitpid(pid_, nullptr, __WALL) < 0 && errno == EINTR) {
  }
}

void Child::signal(int number) const { syscall(SYS_pidfd_send_signal, handle_.get(), number, nullptr, 0); }

void Child::wait() const {
  siginfo_t ended;
  while (handle_ && waitid(P_PID, pid_, &ended, WEXITED | WNOWAIT | __WALL) != 0 && errno == EINTR) {
  }
}

bool die_with_parent() noexcept { return prctl(PR_SET_PDEATHSIG, SIGKILL) == 0; }

void reset_signal_handlers(bool also_ignored) noexcept {
  for (int number = 1; number < NSIG; ++number) {
    struct sigaction action{};
    if (sigaction(number, nullptr, &action) != 0) continue;
    if (number == SIGCHLD ||
        (action.sa_handler != SIG_DFL && (also_ignored || action.sa_handler != SIG_IGN))) {
      action = {};
      sigaction(number, &action, nullptr);
    }
  }
}

void hide_command_line(const char* name) noexcept {
  constexpr int kArgumentsStartField = 48;
  prctl(PR_SET_NAME, name);
  std::array<char, 1024> buffer;
  const std::string_view stat = read_at(Fd{}, "/proc/self/stat", buffer);
  const std::uint64_t start = stat_field(stat, kArgumentsStartField);
  const std::uint64_t end = stat_field(stat, kArgumentsStartField + 1);
  if (start == 0 || end <= start) return;
  auto* arguments = reinterpret_cast<char*>(start);  // NOLINT(performance-no-int-to-ptr)
  std::memset(arguments, 0, end - start);
  std::string_view{name}.copy(arguments, end - start - 1);
}

}  // namespace blastwall

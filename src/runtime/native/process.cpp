#include "runtime/native/process.hpp"

#include <sched.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include <cerrno>
#include <csignal>

namespace blastwall::native {

Result<Child> Child::clone(unsigned long namespaces, const std::function<void()>& body) {
  sigset_t all;
  sigset_t previous;
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, &previous);
  int handle = -1;
  const auto pid =
      static_cast<pid_t>(syscall(SYS_clone, namespaces | CLONE_PIDFD, nullptr, &handle, nullptr, 0));
  if (pid == 0) {
    body();
    _exit(0);
  }
  const int cause = errno;
  pthread_sigmask(SIG_SETMASK, &previous, nullptr);
  if (pid < 0) return fail(cause, "create", "the sandbox's namespaces");
  return Child{pid, Fd{handle}};
}

Child::~Child() {
  if (!handle_) return;
  syscall(SYS_pidfd_send_signal, handle_.get(), SIGKILL, nullptr, 0);
  while (waitpid(pid_, nullptr, __WALL) < 0 && errno == EINTR) {
  }
}

bool die_with_parent() noexcept { return prctl(PR_SET_PDEATHSIG, SIGKILL) == 0; }

}  // namespace blastwall::native

#include "base/daemon.hpp"

#include <fcntl.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include <cerrno>
#include <csignal>

#include "base/child.hpp"
#include "base/text.hpp"

namespace blastwall {

Result<> start_detached(const std::function<void()>& body) {
  // The C library's fork leaves its allocator usable, whatever other threads were doing.
  const pid_t middle = fork();
  if (middle == 0) {
    if (fork() == 0) body();
    _exit(0);
  }
  if (middle < 0) return fail(errno, "start", "a process in the background");
  while (waitpid(middle, nullptr, 0) < 0 && errno == EINTR) {
  }
  return {};
}

void detach_from_caller(const char* name, std::vector<int> kept) {
  setsid();
  reset_signal_handlers(true);
  sigset_t all;
  sigfillset(&all);
  sigprocmask(SIG_SETMASK, &all, nullptr);
  hide_command_line(name);
  [[maybe_unused]] const int left = chdir("/");
  std::ranges::sort(kept);
  unsigned first = 0;
  for (const int fd : kept) {
    if (std::cmp_greater(fd, first)) syscall(SYS_close_range, first, fd - 1, 0);
    first = static_cast<unsigned>(fd) + 1;
  }
  syscall(SYS_close_range, first, ~0U, 0);
  for (int stream = 0; stream < 3; ++stream) {
    if (!contains(kept, stream)) open("/dev/null", O_RDWR);
  }
}

}  // namespace blastwall

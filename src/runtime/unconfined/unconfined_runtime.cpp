#include "runtime/unconfined/unconfined_runtime.hpp"

#include <fcntl.h>
#include <poll.h>
#include <spawn.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include <cerrno>

#include "runtime/environment.hpp"
#include "runtime/signal_inbox.hpp"

namespace blastwall {
namespace {

/// Returns 0 or an errno.
int spawn(const Launch& launch, pid_t& program) {
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_addchdir_np(&actions, launch.cwd.c_str());
  const std::array<int, 3> given{launch.streams.input, launch.streams.output, launch.streams.error};
  std::array<Fd, 3> copies;  // Above 2, so that one dup2 can't undo the next.
  for (int stream = 0; stream < 3; ++stream) {
    copies[stream] = Fd{fcntl(given[stream], F_DUPFD_CLOEXEC, 3)};
    posix_spawn_file_actions_adddup2(&actions, copies[stream].get(), stream);
  }
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  sigset_t none;
  sigemptyset(&none);
  posix_spawnattr_setsigmask(&attributes, &none);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK);
  const std::vector<char*> argv = exec_array(launch.argv);
  const int error = posix_spawnp(&program, argv[0], &actions, &attributes, argv.data(), environ);
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&actions);
  return error;
}

}  // namespace

Result<Ending> UnconfinedRuntime::run(const Launch& launch) const {
  const SignalInbox signals{launch.stands_in};
  pid_t program = 0;
  if (const int error = spawn(launch, program)) return NotStarted{error};
  const Fd ended{syscall(SYS_pidfd_open, program, 0)};
  std::array<pollfd, 2> events{{{ended.get(), POLLIN, 0}, {signals.fd(), POLLIN, 0}}};
  while (ended && events[0].revents == 0) {
    poll(events.data(), events.size(), -1);
    while (const auto signal = signals.take()) {
      // What the terminal sends has reached the program already.
      if (signal->ssi_code != SI_KERNEL) kill(program, static_cast<int>(signal->ssi_signo));
      if (signal->ssi_signo == SIGTSTP) stop_self(SIGTSTP, false);
    }
  }
  int status = 0;
  while (waitpid(program, &status, 0) < 0) {
    if (errno != EINTR) return fail(errno, "wait for", launch.argv[0]);
  }
  if (WIFSIGNALED(status)) return Signalled{WTERMSIG(status)};
  return Exited{WEXITSTATUS(status)};
}

std::vector<Capability> UnconfinedRuntime::probe(const Policy&, bool) const {
  return {{"sandbox", Capability::State::missing, "the master switch is off, so programs run unconfined",
           "unset BLASTWALL_ENABLED and ATOM_SANDBOX_ENABLED, and remove `enabled` from the policy file"}};
}

}  // namespace blastwall

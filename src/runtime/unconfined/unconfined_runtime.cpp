#include "runtime/unconfined/unconfined_runtime.hpp"

#include <poll.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include <array>

#include "base/process.hpp"
#include "runtime/signal_inbox.hpp"

namespace blastwall {

Result<Ending> UnconfinedRuntime::run(const Launch& launch) const {
  const SignalInbox signals{launch.stands_in};
  const Result<pid_t> started =
      spawn({.program = launch.argv[0],
             .argv = launch.argv,
             .files = {launch.streams.input, launch.streams.output, launch.streams.error},
             .cwd = launch.cwd});
  if (!started) return NotStarted{started.error().error_number()};
  const pid_t program = *started;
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
  BW_TRY(const int status, wait_for_exit(program));
  if (WIFSIGNALED(status)) return Signalled{WTERMSIG(status)};
  return Exited{WEXITSTATUS(status)};
}

std::vector<Capability> UnconfinedRuntime::probe(const Policy&, bool) const {
  return {{"sandbox", Capability::State::missing, "the master switch is off, so programs run unconfined",
           "unset BLASTWALL_ENABLED and ATOM_SANDBOX_ENABLED, and remove `enabled` from the policy file"}};
}

Result<> check_master_switch(const Policy& policy) {
  if (policy.switches.enabled || !policy.switches.transaction) return {};
  return fail("with the master switch off there is no sandbox, and so no transaction; change one of the two");
}

}  // namespace blastwall

#include <poll.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include <array>

#include "base/process.hpp"
#include "process/signal_inbox.hpp"
#include "runtime/registry.hpp"

namespace blastwall::unconfined {
namespace {

class UnconfinedRuntime final : public Runtime {
 public:
  Result<Ending> run(const Launch& launch, CallContext& /*context*/) const override;
  std::vector<Capability> probe(const Policy& /*policy*/, const Trial& /*trial*/) const override;
};

Result<Ending> UnconfinedRuntime::run(const Launch& launch, CallContext& /*context*/) const {
  const SignalInbox signals{launch.stands_in};
  const Result<pid_t> started =
      spawn({.program = launch.argv[0],
             .argv = launch.argv,
             .files = {launch.streams.input, launch.streams.output, launch.streams.error},
             .cwd = launch.cwd});
  if (!started) return NotStarted{started.error().error_number(), "check its name, and PATH"};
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

std::vector<Capability> UnconfinedRuntime::probe(const Policy& /*policy*/, const Trial& /*trial*/) const {
  return {{"sandbox", Capability::State::missing, "the master switch is off, so programs run unconfined",
           "unset BLASTWALL_ENABLED and ATOM_SANDBOX_ENABLED, and remove `enabled` from the policy file"}};
}

}  // namespace

const Runtime& runtime() {
  static const UnconfinedRuntime instance;
  return instance;
}

}  // namespace blastwall::unconfined

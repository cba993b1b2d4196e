#include "runtime/native/init.hpp"

#include <fcntl.h>
#include <poll.h>
#include <sys/signalfd.h>
#include <sys/wait.h>

#include <cerrno>
#include <csignal>

#include "runtime/native/landlock.hpp"
#include "runtime/native/wall.hpp"
#include "runtime/native/watchdog.hpp"

namespace blastwall::native {
namespace {

/// The caller's handlers mean nothing here. What it ignores stays ignored, as nohup expects.
void reset_signal_handlers() {
  for (int number = 1; number < NSIG; ++number) {
    struct sigaction action{};
    if (sigaction(number, nullptr, &action) != 0) continue;
    if (number == SIGCHLD || (action.sa_handler != SIG_DFL && action.sa_handler != SIG_IGN)) {
      action = {};
      sigaction(number, &action, nullptr);
    }
  }
}

/// The descriptor of the sandbox's terminal, or -1.
int terminal_of(const Plan& plan) {
  for (int stream = 0; stream < 3; ++stream) {
    if (plan.streams[stream].is_terminal) return stream;
  }
  return -1;
}

/// Init stays outside Landlock and seccomp, which is what keeps it out of the program's reach.
[[noreturn, gnu::noinline]] void become_program(const Plan& plan, const Fd& landlock) {
  require(kChannel, Step::spawn, setpgid(0, 0) == 0);
  if (plan.terminal && plan.terminal->starts_in_foreground) tcsetpgrp(terminal_of(plan), getpid());
  require(kChannel, Step::landlock, enforce_landlock(landlock));
  require(kChannel, Step::seccomp, load_filter(plan.filter));
  sigset_t none;
  sigemptyset(&none);
  sigprocmask(SIG_SETMASK, &none, nullptr);
  execvpe(plan.argv[0], plan.argv.data(), plan.environment.data());
  send_message(kChannel, {Message::Kind::not_started, errno});
  _exit(1);
}

[[gnu::noinline]] pid_t start_program(const Plan& plan) {
  const Fd landlock = landlock_rules(plan.view);
  require(kChannel, Step::landlock, static_cast<bool>(landlock));
  const pid_t program = vfork();  // NOLINT(bugprone-unsafe-functions): fork would run the caller's handlers.
  if (program == 0) become_program(plan, landlock);
  require(kChannel, Step::spawn, program > 0);
  return program;
}

class Init {
 public:
  explicit Init(const Plan& plan) : plan_{plan}, watchdog_{plan} {}

  [[noreturn]] void run() {
    sigset_t children;
    sigemptyset(&children);
    sigaddset(&children, SIGCHLD);
    const Fd child_events{signalfd(-1, &children, SFD_CLOEXEC | SFD_NONBLOCK)};
    require(kChannel, Step::watchdog, child_events && watchdog_.is_ready());
    if (plan_.launch.counters.status != Status::running) finish(Limit::run_ended);
    program_ = start_program(plan_);
    while (true) {
      std::array<pollfd, 2> events{{{kChannel, POLLIN, 0}, {child_events.get(), POLLIN, 0}}};
      poll(events.data(), events.size(), watchdog_.millis_until_due());
      if (events[0].revents != 0) obey();
      if (signalfd_siginfo signal;
          events[1].revents != 0 && read(child_events.get(), &signal, sizeof signal) > 0) {
        reap();
      }
      if (const auto limit = watchdog_.check_if_due()) finish(limit);
    }
  }

 private:
  void obey() {
    const auto message = receive_message(kChannel);
    if (!message) _exit(1);
    const pid_t group = getpgid(program_);
    is_suspension_reported_ = false;
    if (message->kind == Message::Kind::resume) {
      if (plan_.terminal) tcsetpgrp(terminal_of(plan_), message->value != 0 ? group : getpid());
      kill(-group, SIGCONT);
    } else {
      kill(message->kind == Message::Kind::signal_group ? -group : program_, message->value);
    }
  }

  /// Bounded, so that a stream of dying children can't keep the watchdog waiting.
  void reap() {
    for (int count = 0; count < 256; ++count) {
      int status = 0;
      const pid_t child = waitpid(-1, &status, WNOHANG | WUNTRACED | __WALL);
      if (child <= 0) return;
      if (child != program_) continue;
      if (!WIFSTOPPED(status)) finish(std::nullopt, status);
      if (!std::exchange(is_suspension_reported_, true)) {
        send_message(kChannel, {Message::Kind::suspended, WSTOPSIG(status)});
      }
    }
    kill(getpid(), SIGCHLD);
  }

  /// Reports only when everything is dead, so that the account is complete and nothing can still write.
  [[noreturn]] void finish(std::optional<Limit> limit, int status = 0) {
    kill(-1, SIGKILL);
    while (waitpid(-1, nullptr, __WALL) > 0) {
    }
    const std::optional<Limit> passed_at_the_end = watchdog_.settle();
    if (!limit) limit = passed_at_the_end;
    const off_t offset = plan_.streams[0].path != nullptr ? lseek(0, 0, SEEK_CUR) : 0;
    send_message(kChannel, limit ? Message{Message::Kind::stopped, static_cast<int>(*limit), offset}
                                 : Message{Message::Kind::ended, status, offset});
    _exit(0);
  }

  const Plan& plan_;
  Watchdog watchdog_;
  pid_t program_ = 0;
  bool is_suspension_reported_ = false;  ///< One report for each order, so the channel can't be flooded.
};

}  // namespace

void run_init(Plan& plan, int channel) noexcept {
  reset_signal_handlers();
  raise_wall(plan, channel);
  Init{plan}.run();
}

}  // namespace blastwall::native

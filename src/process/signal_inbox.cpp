#include "process/signal_inbox.hpp"

namespace blastwall {

SignalInbox::SignalInbox(bool active) {
  sigset_t taken;
  sigemptyset(&taken);
  if (active) {
    for (const int signal :
         {SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2, SIGALRM, SIGWINCH, SIGTSTP, SIGCONT}) {
      sigaddset(&taken, signal);
    }
    fd_ = Fd{signalfd(-1, &taken, SFD_CLOEXEC | SFD_NONBLOCK)};
  }
  pthread_sigmask(SIG_BLOCK, fd_ ? &taken : nullptr, &previous_);
}

SignalInbox::~SignalInbox() {
  while (take()) {  // Discard them: the program that they were meant for has ended.
  }
  pthread_sigmask(SIG_SETMASK, &previous_, nullptr);
}

std::optional<signalfd_siginfo> SignalInbox::take() const {
  signalfd_siginfo signal{};
  if (!fd_ || read(fd_.get(), &signal, sizeof signal) != sizeof signal) return std::nullopt;
  return signal;
}

bool stop_self(int signal, bool whole_group) {
  sigset_t signals;
  sigset_t previous;
  sigemptyset(&signals);
  sigaddset(&signals, signal);
  pthread_sigmask(SIG_UNBLOCK, &signals, &previous);
  kill(whole_group ? 0 : getpid(), signal);
  pthread_sigmask(SIG_SETMASK, &previous, nullptr);
  sigpending(&signals);
  return sigismember(&signals, SIGCONT) == 1;
}

}  // namespace blastwall

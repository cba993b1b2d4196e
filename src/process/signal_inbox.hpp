#pragma once

#include <sys/signalfd.h>

#include <csignal>
#include <optional>

#include "base/fd.hpp"

namespace blastwall {

/// While it lives, the signals meant for a program are read from here instead of acting on this thread.
class SignalInbox {
 public:
  /// An inbox that isn't `active` takes no signal and stays empty.
  explicit SignalInbox(bool active);
  SignalInbox(const SignalInbox&) = delete;
  SignalInbox& operator=(const SignalInbox&) = delete;
  ~SignalInbox();

  int fd() const { return fd_.get(); }
  std::optional<signalfd_siginfo> take() const;

 private:
  sigset_t previous_{};
  Fd fd_;
};

/// Stops this process, or its whole group, as `signal` would. False if nothing could continue it, in which
/// case the kernel doesn't stop it. Needs an active inbox.
bool stop_self(int signal, bool whole_group);

}  // namespace blastwall

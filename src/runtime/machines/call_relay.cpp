#include "runtime/machines/call_relay.hpp"

#include <fcntl.h>
#include <poll.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include <cerrno>

#include "process/signal_inbox.hpp"
#include "runtime/link/frames.hpp"
#include "runtime/machines/guest_view.hpp"

namespace blastwall::machines {
namespace {

using link::Kind;

/// False if the reader has gone. SIGPIPE is suppressed here, because the program should get it.
bool write_for_program(int fd, link::Outbox& output) {
  sigset_t broken_pipe;
  sigset_t previous;
  sigemptyset(&broken_pipe);
  sigaddset(&broken_pipe, SIGPIPE);
  pthread_sigmask(SIG_BLOCK, &broken_pipe, &previous);
  const bool is_written = output.flush(fd);
  const timespec at_once{};
  if (!is_written) sigtimedwait(&broken_pipe, nullptr, &at_once);
  pthread_sigmask(SIG_SETMASK, &previous, nullptr);
  return is_written;
}

bool is_plain_file(int fd) {
  struct stat status{};
  return fstat(fd, &status) == 0 && S_ISREG(status.st_mode);
}

/// Opens a pipe again without blocking. The caller's descriptor is shared, so its flags must not change.
Fd pipe_that_never_waits(int fd) {
  struct stat status{};
  if (fstat(fd, &status) != 0 || !S_ISFIFO(status.st_mode)) return {};
  return Fd{open(concat("/proc/self/fd/", std::to_string(fd)).c_str(), O_WRONLY | O_NONBLOCK | O_CLOEXEC)};
}

class CallRelay {
 public:
  CallRelay(const Launch& launch, const Fd& stream, const Fd& daemon)
      : launch_{launch},
        stream_{stream.get()},
        daemon_{daemon.get()},
        signals_{launch.stands_in},
        pipes_{pipe_that_never_waits(launch.streams.output), pipe_that_never_waits(launch.streams.error)} {}

  std::optional<Ending> run() {
    outbox_.add_record(Kind::call, order_for(launch_));
    for (bool is_open = true; is_open;) {
      outbox_.flush(stream_);
      std::array<pollfd, 3> events{
          {{stream_, static_cast<short>(POLLIN | (outbox_.size() > 0 ? POLLOUT : 0)), 0},
           {signals_.fd(), POLLIN, 0},
           {wants_input() ? launch_.streams.input : -1, POLLIN, 0}}};
      launch_.run.marks.poll_resuming(events);
      while (const auto signal = events[1].revents != 0 ? signals_.take() : std::nullopt) on_signal(*signal);
      if (events[2].revents != 0) pass_input();
      is_open = events[0].revents == 0 || inbox_.fill(stream_);
      auto frame = inbox_.next();
      for (; frame && *frame; frame = inbox_.next()) {
        if ((*frame)->kind == Kind::exit) return ending_of(**frame);
        hear(**frame);
      }
      is_open &= frame.has_value();
    }
    return std::nullopt;
  }

 private:
  /// A job in the background would be stopped for reading its terminal.
  bool wants_input() const {
    const pid_t foreground = tcgetpgrp(launch_.streams.input);
    return !has_input_ended_ &&
           std::max<std::uint64_t>(input_under_way_, outbox_.size()) < link::kInputWindow &&
           (foreground < 0 || foreground == getpgrp());
  }

  void pass_input() {
    std::array<char, link::kPieceSize> buffer;
    const ssize_t count = read(launch_.streams.input, buffer.data(), buffer.size());
    if (count < 0 && (errno == EAGAIN || errno == EINTR)) return;
    const auto size = static_cast<std::size_t>(std::max<ssize_t>(count, 0));
    has_input_ended_ = size == 0;
    input_under_way_ += size;
    outbox_.add_frame(Kind::input, {buffer.data(), size});
  }

  void on_signal(const signalfd_siginfo& signal) {
    const auto number = static_cast<int>(signal.ssi_signo);
    was_interrupted_ |= number == SIGINT && signal.ssi_code == SI_KERNEL;
    is_told_to_end_ |= number == SIGINT || number == SIGTERM;
    if (number == SIGWINCH) return;
    outbox_.add_record(Kind::signal, number == SIGTSTP ? SIGSTOP : number);
    if (number != SIGTSTP) return;
    outbox_.flush(stream_);
    if (!stop_self(SIGTSTP, false)) outbox_.add_record(Kind::signal, SIGCONT);
  }

  /// A reader that stalls holds up neither signals nor the end of the sandbox. False if it is given up.
  bool deliver(int fd, std::string_view data) {
    constexpr int kLastPatienceMillis = 2000;
    link::Outbox output;
    output.add(data);
    while (write_for_program(fd, output)) {
      if (output.size() == 0) return true;
      outbox_.flush(stream_);
      std::array<pollfd, 3> events{{{fd, POLLOUT, 0}, {signals_.fd(), POLLIN, 0}, {daemon_, POLLIN, 0}}};
      if (poll(events.data(), events.size(), is_told_to_end_ ? kLastPatienceMillis : -1) == 0) break;
      while (const auto signal = events[1].revents != 0 ? signals_.take() : std::nullopt) on_signal(*signal);
      if (events[2].revents != 0 && events[0].revents == 0 &&
          poll(events.data(), 1, kLastPatienceMillis) == 0)
        break;
    }
    return false;
  }

  void hear(const link::Frame& frame) {
    if (frame.kind == Kind::input_taken)
      input_under_way_ = left_of(input_under_way_, frame.as<std::uint64_t>().value_or(0));
    if (frame.kind != Kind::output && frame.kind != Kind::error_output) return;
    const bool is_error = frame.kind == Kind::error_output;
    const int fd = is_error ? launch_.streams.error : launch_.streams.output;
    bool& is_closed = is_closed_[is_error ? 1 : 0];
    if (is_closed) return;
    if (is_plain_file(fd)) launch_.run.counters.bytes_written += frame.payload.size();
    const Fd& pipe = pipes_[is_error ? 1 : 0];
    is_closed = !deliver(pipe ? pipe.get() : fd, frame.payload);
    if (is_closed) outbox_.add_record(Kind::output_closed, frame.kind);
  }

  std::optional<Ending> ending_of(const link::Frame& frame) const {
    const auto exit = frame.as<link::CallExit>();
    if (!exit) return std::nullopt;
    if (exit->start_error != 0)
      return NotStarted{exit->start_error, "programs come from the image, so choose another with --image"};
    if (WIFSIGNALED(exit->status))
      return Signalled{WTERMSIG(exit->status), was_interrupted_ && WTERMSIG(exit->status) == SIGINT};
    return Exited{WEXITSTATUS(exit->status)};
  }

  const Launch& launch_;
  int stream_;
  int daemon_;
  SignalInbox signals_;
  std::array<Fd, 2> pipes_;
  link::Inbox inbox_{link::kLargestPayload};
  link::Outbox outbox_;
  std::uint64_t input_under_way_ = 0;
  std::array<bool, 2> is_closed_{};
  bool has_input_ended_ = false;
  bool was_interrupted_ = false;
  bool is_told_to_end_ = false;
};

}  // namespace

std::optional<Ending> relay_call(const Launch& launch, const Fd& stream, const Fd& daemon) {
  return CallRelay{launch, stream, daemon}.run();
}

}  // namespace blastwall::machines

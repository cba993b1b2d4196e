#pragma once

#include <optional>

#include "runtime/native/channel.hpp"
#include "runtime/native/publisher.hpp"
#include "runtime/native/stream_relay.hpp"
#include "runtime/native/terminal_relay.hpp"
#include "runtime/signal_inbox.hpp"

namespace blastwall::native {

/// The caller's side of a running sandbox: streams, signals and job control.
class Supervisor {
 public:
  Supervisor(const Launch& launch, StreamRelay& streams, Publisher& publisher);

  std::optional<TerminalSetup> terminal_setup() const { return terminal_.setup(wants_keys_); }
  /// Serves init until its last message, which it returns. Nothing if init was killed.
  [[nodiscard]] std::optional<Message> serve(const Fd& channel);
  /// Afterwards: whether Ctrl-C ended the program.
  bool was_interrupted() const { return was_interrupted_; }
  /// The cause that came with a last message `refused`.
  const std::string& refusal() const { return refusal_; }
  [[nodiscard]] std::vector<Leftover> take_leftovers();

 private:
  void on_signal(const signalfd_siginfo& signal);
  void on_suspended(int signal);
  void on_last(const std::optional<Message>& message, const Fd& attached);
  void resume();
  void send(Message::Kind kind, int value) const { send_message(channel_, {kind, value}); }

  bool stands_in_;
  StreamRelay& streams_;
  Publisher& publisher_;
  SignalInbox signals_;
  TerminalRelay terminal_;
  std::string refusal_;
  int channel_ = -1;
  bool wants_keys_;
  bool was_asked_to_stop_ = false;
  bool was_interrupted_ = false;
};

}  // namespace blastwall::native

#pragma once

#include <optional>

#include "process/signal_inbox.hpp"
#include "process/terminal_relay.hpp"
#include "runtime/native/publisher.hpp"
#include "runtime/native/stream_relay.hpp"
#include "runtime/proxy_process.hpp"
#include "wall/broker/file_broker.hpp"
#include "wall/enter/message.hpp"

namespace blastwall::native {

/// The caller's side of a running sandbox: streams, signals and job control.
class Supervisor {
 public:
  Supervisor(const Launch& launch, StreamRelay& streams, Publisher& publisher);

  std::optional<TerminalSetup> terminal_setup() const { return terminal_.setup(wants_keys_); }
  /// Serves init until its last message, which it returns. Nothing if init was killed.
  [[nodiscard]] std::optional<wall::Message> serve(const Fd& channel, const wall::FileBroker* files = nullptr,
                                                   ProxyProcess* proxy = nullptr);
  /// Afterwards: whether Ctrl-C ended the program.
  bool was_interrupted() const { return was_interrupted_; }
  /// What came with the last message.
  const Attachments& last_attached() const { return last_attached_; }
  [[nodiscard]] std::vector<Leftover> take_leftovers();

 private:
  void on_signal(const signalfd_siginfo& signal);
  void on_suspended(int signal);
  void on_last(const std::optional<wall::Message>& message);
  void resume();
  void send(wall::Message::Kind kind, int value) const { wall::send_message(channel_, {kind, value}); }

  const ProcessMarks& marks_;
  bool stands_in_;
  StreamRelay& streams_;
  Publisher& publisher_;
  SignalInbox signals_;
  TerminalRelay terminal_;
  Attachments last_attached_;
  int channel_ = -1;
  bool wants_keys_;
  bool was_asked_to_stop_ = false;
  bool was_interrupted_ = false;
};

}  // namespace blastwall::native

#pragma once

#include <poll.h>

#include <optional>
#include <string>
#include <vector>

#include <array>
#include "base/fd.hpp"
#include "base/terminal_setup.hpp"
#include "blastwall/types.hpp"

namespace blastwall {

/// Copies between the user's terminal and the sandbox's own.
///
/// While it is attached, the user's terminal is raw and every key goes to the sandbox. Otherwise keys stay
/// with the user's shell or pager, and the program is a background job of its terminal: it stops when it
/// wants a key, and the relay attaches then.
class TerminalRelay {
 public:
  TerminalRelay(const Streams& streams, std::array<bool, 3> is_terminal);
  TerminalRelay(const TerminalRelay&) = delete;
  TerminalRelay& operator=(const TerminalRelay&) = delete;
  ~TerminalRelay() { detach(); }

  /// Whether any stream is a terminal. If not, the rest does nothing.
  bool exists() const { return keys_ >= 0; }
  /// Whether both input and output are the terminal, so that no other program shares it.
  bool is_interactive() const { return is_interactive_; }
  bool is_foreground() const;
  std::optional<TerminalSetup> setup(bool starts_attached) const;

  void connect(Fd master) { master_ = std::move(master); }
  Fd disconnect() { return std::exchange(master_, Fd{}); }
  /// False if this process is a background job itself.
  bool attach();
  void detach();
  bool is_attached() const { return saved_.has_value(); }
  void copy_size() const;
  /// Whether the last keys held the one for VINTR or VSUSP.
  bool was_typed(int control_key) const;

  void add_events(std::vector<pollfd>& events) const;
  void pump();
  /// Shows the output that is still waiting.
  void drain();

 private:
  void take_typed_ahead(const termios& settings);
  void pump_keys();
  bool pump_output();

  int keys_ = -1;
  int screen_ = -1;
  bool is_interactive_ = false;
  bool has_hung_up_ = false;
  Fd master_;
  std::optional<termios> saved_;
  termios raw_{};
  std::string pending_keys_;
  std::string last_keys_;
};

}  // namespace blastwall

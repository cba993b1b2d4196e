#include "process/terminal_relay.hpp"

#include <cerrno>

#include "base/files.hpp"

namespace blastwall {
namespace {

bool is_readable(int fd) {
  pollfd event{fd, POLLIN, 0};
  return poll(&event, 1, 0) > 0;
}

bool has_same_modes(const termios& a, const termios& b) {
  return a.c_iflag == b.c_iflag && a.c_oflag == b.c_oflag && a.c_lflag == b.c_lflag;
}

bool adds_carriage_returns(int terminal) {
  termios settings{};
  return tcgetattr(terminal, &settings) == 0 && (settings.c_oflag & (OPOST | ONLCR)) == (OPOST | ONLCR);
}

}  // namespace

TerminalRelay::TerminalRelay(const Streams& streams, std::array<bool, 3> is_terminal)
    : is_interactive_{is_terminal[0] && is_terminal[1]} {
  if (is_terminal[0]) screen_ = streams.input;
  if (is_terminal[2]) screen_ = streams.error;
  if (is_terminal[1]) screen_ = streams.output;
  keys_ = is_terminal[0] ? streams.input : screen_;
}

bool TerminalRelay::is_foreground() const {
  const pid_t group = tcgetpgrp(keys_);
  return group < 0 ? errno == ENOTTY
                   : group == getpgrp();  // ENOTTY: not our controlling terminal, so no job control.
}

std::optional<TerminalSetup> TerminalRelay::setup(bool starts_attached) const {
  if (!exists()) return std::nullopt;
  TerminalSetup setup{.starts_in_foreground = starts_attached};
  tcgetattr(keys_, &setup.settings);
  ioctl(keys_, TIOCGWINSZ, &setup.size);
  if (!is_interactive_ || !is_foreground()) {
    // A pager or the shell's line editor may have the terminal in a mode of its own just now.
    setup.settings.c_iflag |= ICRNL;
    setup.settings.c_oflag |= OPOST | ONLCR;
    setup.settings.c_lflag |= ICANON | ECHO | ISIG;
  }
  return setup;
}

bool TerminalRelay::attach() {
  if (is_attached()) return true;
  termios settings{};
  if (!exists() || has_hung_up_ || !is_foreground() || tcgetattr(keys_, &settings) != 0) return false;
  raw_ = settings;
  cfmakeraw(&raw_);
  raw_.c_cflag = settings.c_cflag;
  if (!is_interactive_) raw_.c_oflag = settings.c_oflag;  // The rest of the pipeline writes here too.
  take_typed_ahead(settings);
  if (tcsetattr(keys_, TCSANOW, &raw_) != 0) return false;
  saved_ = settings;
  copy_size();
  return true;
}

/// In raw mode an end-of-file that was typed earlier would read as a NUL.
void TerminalRelay::take_typed_ahead(const termios& settings) {
  if ((settings.c_lflag & ICANON) == 0) return;
  for (int lines = 0; lines < 4096 && is_readable(keys_); ++lines) {
    std::array<char, 4096> line;
    const ssize_t size = read(keys_, line.data(), line.size());
    if (size < 0) return;
    pending_keys_.append(line.data(), static_cast<std::size_t>(size));
    if (size == 0 || line[size - 1] != '\n') pending_keys_ += static_cast<char>(settings.c_cc[VEOF]);
  }
}

void TerminalRelay::detach() {
  if (!saved_) return;
  // Another program may have restored the terminal already, and what was saved here may be its raw mode.
  termios now{};
  if (is_foreground() && tcgetattr(keys_, &now) == 0 && has_same_modes(now, raw_) &&
      !has_same_modes(*saved_, raw_)) {
    tcsetattr(keys_, TCSANOW, &*saved_);
  }
  saved_.reset();
}

void TerminalRelay::copy_size() const {
  winsize size{};
  if (master_ && ioctl(keys_, TIOCGWINSZ, &size) == 0) ioctl(master_.get(), TIOCSWINSZ, &size);
}

bool TerminalRelay::was_typed(int control_key) const {
  return saved_ && contains(last_keys_, static_cast<char>(saved_->c_cc[control_key]));
}

void TerminalRelay::add_events(std::vector<pollfd>& events) const {
  if (!master_) return;
  events.push_back({master_.get(), static_cast<short>(pending_keys_.empty() ? POLLIN : POLLIN | POLLOUT), 0});
  if (is_attached() && pending_keys_.empty()) events.push_back({keys_, POLLIN, 0});
}

void TerminalRelay::pump() {
  if (master_) pump_keys();
  if (master_) pump_output();
}

void TerminalRelay::drain() {
  // Bounded, for a program that is stopped may have children that go on writing.
  for (int reads = 0; reads < 256 && master_ && pump_output(); ++reads) {
  }
}

void TerminalRelay::pump_keys() {
  if (is_attached() && pending_keys_.empty() && is_readable(keys_)) {
    std::array<char, 4096> keys;
    const ssize_t size = read(keys_, keys.data(), keys.size());
    if (size > 0) last_keys_ = pending_keys_.assign(keys.data(), static_cast<std::size_t>(size));
    if (size < 0 ? errno != EINTR && errno != EAGAIN : size == 0 && !isatty(keys_)) {
      detach();
      has_hung_up_ = true;
      master_.reset();  // Closing it hangs up the sandbox's terminal too.
      return;
    }
  }
  if (pending_keys_.empty()) return;
  const ssize_t size = write(master_.get(), pending_keys_.data(), pending_keys_.size());
  if (size > 0) pending_keys_.erase(0, static_cast<std::size_t>(size));
}

bool TerminalRelay::pump_output() {
  std::array<char, 16384> buffer;
  const ssize_t size = read(master_.get(), buffer.data(), buffer.size());
  if (size == 0 || (size < 0 && errno == EIO)) master_.reset();
  if (size <= 0) return false;
  auto length = static_cast<std::size_t>(size);
  if (adds_carriage_returns(screen_)) {  // The sandbox's terminal has added carriage returns already.
    std::size_t kept = 0;
    for (std::size_t at = 0; at < length; ++at) {
      if (buffer[at] != '\r' || at + 1 == length || buffer[at + 1] != '\n') buffer[kept++] = buffer[at];
    }
    length = kept;
  }
  if (!write_all(screen_, {buffer.data(), length})) master_.reset();
  return true;
}

}  // namespace blastwall

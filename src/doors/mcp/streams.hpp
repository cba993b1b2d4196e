#pragma once

#include <condition_variable>
#include <deque>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <string>

#include "base/clock.hpp"
#include "base/fd.hpp"

// Nothing that routes a message ever waits for a reader.
namespace blastwall::mcp {

/// Texts on their way out.
class Outbox {
 public:
  /// Never waits. A text that is not `needed` is dropped while the reader is far behind.
  void push(std::string text, bool is_needed = true);
  /// Nothing at the deadline, or if it is closed and empty.
  [[nodiscard]] std::optional<std::string> pop(Clock::time_point deadline);
  /// For a reader whose client has gone, so that the next reader gets the text.
  void put_back(std::string text);
  void close();
  [[nodiscard]] bool is_closed() const;
  /// Whether it is closed, and all has been taken.
  [[nodiscard]] bool is_done() const;
  [[nodiscard]] std::size_t bytes() const;

  /// One whose texts a thread writes to `file`, which it closes at the end.
  [[nodiscard]] static std::shared_ptr<Outbox> writing_to(Fd file);
  /// Closes it, and waits until that thread is done.
  void finish(Clock::time_point deadline);

 private:
  mutable std::mutex mutex_;
  std::condition_variable has_changed_;
  std::deque<std::string> texts_;
  std::size_t bytes_ = 0;
  bool is_closed_ = false;
  Fd file_;
  bool is_writing_ = false;
};

/// Cuts a stream into lines, in bounded memory.
class LineCutter {
 public:
  /// A line past the limit is reported once, cut short, as soon as it passes it.
  using OnLine = std::function<void(std::string_view line, bool is_too_long)>;

  LineCutter(std::size_t longest, OnLine on_line) : longest_{longest}, on_line_{std::move(on_line)} {}

  void feed(std::string_view bytes);
  void finish();
  /// Feeds it all of a file. False if it gave up, after skipping more than that much of one line.
  bool read_to_end(int fd, std::size_t most_skipped = SIZE_MAX);

 private:
  std::size_t longest_;
  OnLine on_line_;
  std::string line_;
  bool is_skipping_ = false;
  std::size_t skipped_ = 0;
};

/// Writes a line to standard error, escaped.
void log(std::string_view line);
void finish_log();

}  // namespace blastwall::mcp

#include "doors/mcp/streams.hpp"

#include <fcntl.h>
#include <poll.h>
#include <sys/uio.h>

#include <array>
#include <cerrno>
#include <thread>

#include "base/text.hpp"

namespace blastwall::mcp {
namespace {

constexpr std::size_t kFarBehind = std::size_t{4} << 20;

/// Whoever made a standard stream may have made it non-blocking.
bool is_worth_retrying(int fd, short event) {
  pollfd waiting{fd, event, 0};
  return errno == EINTR || (errno == EAGAIN && poll(&waiting, 1, -1) != 0);
}

bool write_whole(int fd, std::string_view text) {
  while (!text.empty()) {
    const ssize_t count = write(fd, text.data(), text.size());
    if (count < 0 && !is_worth_retrying(fd, POLLOUT)) return false;
    text.remove_prefix(std::max<ssize_t>(count, 0));
  }
  return true;
}

Outbox& log_box() {
  static const auto& box =
      *new std::shared_ptr{Outbox::writing_to(Fd{fcntl(STDERR_FILENO, F_DUPFD_CLOEXEC, 3)})};
  return *box;
}

}  // namespace

void Outbox::push(std::string text, bool is_needed) {
  const std::scoped_lock lock{mutex_};
  if (is_closed_ || (!is_needed && bytes_ > kFarBehind)) return;
  if (file_ && texts_.empty() && !is_writing_) {
    // Waking the thread would cost more than all else that the proxy does.
    const iovec whole{text.data(), text.size()};
    text.erase(0, std::max<ssize_t>(pwritev2(file_.get(), &whole, 1, -1, RWF_NOWAIT), 0));
    if (text.empty()) return;
  }
  bytes_ += text.size();
  texts_.push_back(std::move(text));
  has_changed_.notify_all();
}

std::optional<std::string> Outbox::pop(Clock::time_point deadline) {
  std::unique_lock lock{mutex_};
  is_writing_ = false;
  has_changed_.wait_until(lock, deadline, [&] { return is_closed_ || !texts_.empty(); });
  if (texts_.empty()) return std::nullopt;
  std::string text = std::move(texts_.front());
  texts_.pop_front();
  bytes_ -= text.size();
  is_writing_ = true;
  return text;
}

void Outbox::put_back(std::string text) {
  const std::scoped_lock lock{mutex_};
  bytes_ += text.size();
  texts_.push_front(std::move(text));
  has_changed_.notify_all();
}

void Outbox::close() {
  const std::scoped_lock lock{mutex_};
  is_closed_ = true;
  has_changed_.notify_all();
}

bool Outbox::is_closed() const {
  const std::scoped_lock lock{mutex_};
  return is_closed_;
}

bool Outbox::is_done() const {
  const std::scoped_lock lock{mutex_};
  return is_closed_ && texts_.empty();
}

std::size_t Outbox::bytes() const {
  const std::scoped_lock lock{mutex_};
  return bytes_;
}

std::shared_ptr<Outbox> Outbox::writing_to(Fd file) {
  auto box = std::make_shared<Outbox>();
  box->file_ = std::move(file);
  std::thread{[box] {
    while (!box->is_done()) {
      const auto text = box->pop(Clock::now() + std::chrono::hours{1});
      if (text && !write_whole(box->file_.get(), *text)) break;
    }
    const std::scoped_lock lock{box->mutex_};
    box->is_closed_ = true;
    box->file_.reset();
    box->has_changed_.notify_all();
  }}.detach();
  return box;
}

void Outbox::finish(Clock::time_point deadline) {
  close();
  std::unique_lock lock{mutex_};
  has_changed_.wait_until(lock, deadline, [&] { return !file_; });
}

void LineCutter::feed(std::string_view bytes) {
  while (!bytes.empty()) {
    const std::size_t end = bytes.find('\n');
    if (!is_skipping_) line_ += bytes.substr(0, end);
    if (line_.size() > longest_) {
      on_line_(std::string_view{line_}.substr(0, longest_), true);
      std::string{}.swap(line_);
      is_skipping_ = true;
    }
    skipped_ = end == std::string_view::npos ? skipped_ + bytes.size() : 0;
    if (end == std::string_view::npos) return;
    if (line_.ends_with('\r')) line_.pop_back();
    if (!std::exchange(is_skipping_, false)) on_line_(std::exchange(line_, {}), false);
    bytes.remove_prefix(end + 1);
  }
}

void LineCutter::finish() {
  if (!line_.empty()) feed("\n");
}

bool LineCutter::read_to_end(int fd, std::size_t most_skipped) {
  std::array<char, 65536> buffer;
  for (ssize_t count = 0; (count = read(fd, buffer.data(), buffer.size())) != 0;) {
    if (count < 0 && !is_worth_retrying(fd, POLLIN)) break;
    if (count > 0) feed({buffer.data(), static_cast<std::size_t>(count)});
    if (skipped_ > most_skipped) return false;
  }
  finish();
  return true;
}

void log(std::string_view line) { log_box().push(printable(line) + "\n", false); }

void finish_log() { log_box().finish(Clock::now() + std::chrono::milliseconds{500}); }

}  // namespace blastwall::mcp

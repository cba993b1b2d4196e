#include "runtime/link/frames.hpp"

#include <fcntl.h>
#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <utility>

namespace blastwall::link {
namespace {

constexpr std::size_t kSizeBytes = 4;

bool is_ready(int fd, short wanted, int patience_millis) {
  pollfd event{fd, wanted, 0};
  return poll(&event, 1, patience_millis) != 0;
}

}  // namespace

void Outbox::add_frame(Kind kind, std::string_view payload, std::string_view more) {
  for (std::size_t place = kSizeBytes; place-- > 0;)
    bytes_ += static_cast<char>((payload.size() + more.size()) >> (8 * place));
  bytes_ += static_cast<char>(kind);
  bytes_.append(payload).append(more);
}

bool Outbox::flush(int fd) {
  if (size() == 0) return true;
  ssize_t count = send(fd, &bytes_[start_], size(), MSG_NOSIGNAL | MSG_DONTWAIT);
  if (count < 0 && errno == ENOTSOCK) count = write(fd, &bytes_[start_], size());
  if (count < 0 && (errno == EAGAIN || errno == EINTR)) return true;
  start_ = count < 0 ? bytes_.size() : start_ + static_cast<std::size_t>(count);
  if (start_ >= size()) bytes_.erase(0, std::exchange(start_, 0));
  return count >= 0;
}

bool Outbox::drain(int fd, int patience_millis) {
  while (flush(fd)) {
    if (size() == 0) return true;
    if (!is_ready(fd, POLLOUT, patience_millis)) break;
  }
  return false;
}

void Inbox::add(std::string_view bytes) {
  bytes_.erase(0, std::exchange(start_, 0));
  bytes_ += bytes;
}

bool Inbox::fill(int fd) {
  std::array<char, kLargestPayload> buffer;
  const ssize_t count = read(fd, buffer.data(), buffer.size());
  if (count > 0) add({buffer.data(), static_cast<std::size_t>(count)});
  return count > 0 || (count < 0 && (errno == EAGAIN || errno == EINTR));
}

Result<std::optional<Frame>> Inbox::next() {
  const std::string_view rest = std::string_view{bytes_}.substr(start_);
  if (rest.size() <= kSizeBytes) return std::nullopt;
  std::size_t size = 0;
  for (const char byte : rest.substr(0, kSizeBytes)) size = size << 8U | static_cast<unsigned char>(byte);
  if (size > largest_) return fail("a frame is larger than any may be");
  if (rest.size() - kSizeBytes <= size) return std::nullopt;
  start_ += kSizeBytes + 1 + size;
  return Frame{static_cast<Kind>(rest[kSizeBytes]), rest.substr(kSizeBytes + 1, size)};
}

Result<Frame> Inbox::await(int fd, int patience_millis) {
  while (true) {
    BW_TRY(const std::optional<Frame> frame, next());
    if (frame) return *frame;
    if (!is_ready(fd, POLLIN, patience_millis)) return fail("no answer came in time", Errno{ETIMEDOUT});
    if (!fill(fd)) return fail("the stream was cut", Errno{EPIPE});
  }
}

void make_non_blocking(int fd) { fcntl(fd, F_SETFL, fcntl(fd, F_GETFL) | O_NONBLOCK); }

}  // namespace blastwall::link

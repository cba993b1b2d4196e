#include "doors/cli/line_reader.hpp"

#include <poll.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <utility>

#include "base/oversize.hpp"

namespace blastwall::cli {

Result<std::optional<LineReader::Line>> LineReader::next() {
  if (std::exchange(is_in_long_line_, false)) BW_CHECK(skip_line());
  std::size_t end = buffer_.find('\n', start_);
  while (end == std::string::npos && !has_ended_) {
    buffer_.erase(0, std::exchange(start_, 0));
    if (buffer_.size() > longest_ + kMarkAndReturn) {
      is_in_long_line_ = true;
      return Line{.is_too_long = true};
    }
    const std::size_t searched = buffer_.size();
    BW_CHECK(fill());
    end = buffer_.find('\n', searched);
  }
  if (start_ >= buffer_.size()) return std::nullopt;
  end = std::min(end, buffer_.size());
  Line line{std::string_view{buffer_}.substr(start_, end - start_)};
  if (line.text.ends_with('\r')) line.text.remove_suffix(1);
  start_ = end + 1;
  return line;
}

Result<> LineReader::skip_line() {
  std::size_t end = std::string::npos;
  for (std::size_t skipped = 0; end == std::string::npos && !has_ended_; end = buffer_.find('\n')) {
    skipped += buffer_.size();
    if (skipped > kMostSkippedBytes) return fail(kEndlessLine);
    buffer_.clear();
    BW_CHECK(fill());
  }
  start_ = std::min(end, buffer_.size()) + 1;
  return {};
}

Result<> LineReader::fill() {
  std::array<char, std::size_t{256} << 10> chunk;
  ssize_t size = 0;
  while ((size = read(fd_, chunk.data(), chunk.size())) < 0) {
    if (errno != EINTR && errno != EAGAIN) return fail(errno, "read", "the calls");
    pollfd input{fd_, POLLIN, 0};
    poll(&input, 1, -1);
  }
  has_ended_ = size == 0;
  decoder_.append({chunk.data(), static_cast<std::size_t>(size)}, has_ended_, buffer_);
  return {};
}

}  // namespace blastwall::cli

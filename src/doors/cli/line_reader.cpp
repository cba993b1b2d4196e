#include "doors/cli/line_reader.hpp"

#include <poll.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <utility>

namespace blastwall::cli {
namespace {

/// A lone surrogate becomes bytes that aren't UTF-8, so its line is refused.
void append_utf8(char32_t point, std::string& text) {
  const unsigned continuations = 0U + (point >= 0x80) + (point >= 0x800) + (point >= 0x10000);
  constexpr std::array<unsigned, 4> kLeads{0, 0xC0, 0xE0, 0xF0};
  text += static_cast<char>(kLeads[continuations] | point >> (6 * continuations));
  for (unsigned left = continuations; left > 0; --left)
    text += static_cast<char>(0x80U | (point >> (6 * (left - 1)) & 0x3FU));
}

}  // namespace

Result<std::optional<LineReader::Line>> LineReader::next() {
  Line line;
  std::size_t end = buffer_.find('\n', start_);
  while (end == std::string::npos && !has_ended_) {
    buffer_.erase(0, std::exchange(start_, 0));
    if (buffer_.size() > longest_ + 1) {  // One more for a carriage return.
      line.is_too_long = true;
      buffer_.clear();
    }
    const std::size_t searched = buffer_.size();
    BW_CHECK(fill());
    end = buffer_.find('\n', searched);
  }
  if (start_ >= buffer_.size() && !line.is_too_long) return std::nullopt;
  end = std::min(end, buffer_.size());
  line.text = std::string_view{buffer_}.substr(start_, end - start_);
  if (line.text.ends_with('\r')) line.text.remove_suffix(1);
  start_ = end + 1;
  return line;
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
  undecoded_.append(chunk.data(), static_cast<std::size_t>(size));
  if (encoding_ == Encoding::unknown && (undecoded_.size() >= 2 || has_ended_)) {
    encoding_ = undecoded_.starts_with("\xFF\xFE") ? Encoding::utf16_little : Encoding::utf8;
    if (undecoded_.starts_with("\xFE\xFF")) encoding_ = Encoding::utf16_big;
  }
  if (encoding_ == Encoding::utf16_little || encoding_ == Encoding::utf16_big) decode_utf16();
  if (encoding_ == Encoding::utf8 || has_ended_) {
    buffer_ += undecoded_;
    undecoded_.clear();
  }
  return {};
}

void LineReader::decode_utf16() {
  const std::size_t high = encoding_ == Encoding::utf16_little ? 1 : 0;
  const auto unit_at = [&](std::size_t at) -> char32_t {
    return static_cast<unsigned char>(undecoded_[at + high]) * 256U +
           static_cast<unsigned char>(undecoded_[at + 1 - high]);
  };
  std::size_t at = 0;
  for (; at + 2 <= undecoded_.size(); at += 2) {
    char32_t point = unit_at(at);
    if ((point & 0xFC00U) == 0xD800) {
      if (at + 4 > undecoded_.size()) break;
      if ((unit_at(at + 2) & 0xFC00U) == 0xDC00)
        point = 0x10000 + ((point & 0x3FFU) << 10U) + (unit_at(at += 2) & 0x3FFU);
    }
    append_utf8(point, buffer_);
  }
  undecoded_.erase(0, at);
}

}  // namespace blastwall::cli

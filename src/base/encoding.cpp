#include "base/encoding.hpp"

#include <array>

#include "base/text.hpp"

namespace blastwall {
namespace {

/// A lone surrogate becomes bytes that aren't UTF-8, so its text is refused.
void append_utf8(char32_t point, std::string& text) {
  const unsigned continuations = 0U + (point >= 0x80) + (point >= 0x800) + (point >= 0x10000);
  constexpr std::array<unsigned, 4> kLeads{0, 0xC0, 0xE0, 0xF0};
  text += static_cast<char>(kLeads[continuations] | point >> (6 * continuations));
  for (unsigned left = continuations; left > 0; --left)
    text += static_cast<char>(0x80U | (point >> (6 * (left - 1)) & 0x3FU));
}

}  // namespace

void TextDecoder::append(std::string_view bytes, bool is_last, std::string& text) {
  if (encoding_ == Encoding::utf8) {
    text += bytes;
    return;
  }
  undecoded_ += bytes;
  if (encoding_ == Encoding::unknown && (undecoded_.size() >= 2 || is_last)) {
    encoding_ = undecoded_.starts_with("\xFF\xFE") ? Encoding::utf16_little : Encoding::utf8;
    if (undecoded_.starts_with("\xFE\xFF")) encoding_ = Encoding::utf16_big;
  }
  if (encoding_ == Encoding::utf16_little || encoding_ == Encoding::utf16_big) decode_utf16(text);
  if (encoding_ == Encoding::utf8 || is_last) {
    text += undecoded_;
    undecoded_.clear();
  }
}

void TextDecoder::decode_utf16(std::string& text) {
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
    append_utf8(point, text);
  }
  undecoded_.erase(0, at);
}

std::string decoded(std::string_view bytes) {
  std::string text;
  TextDecoder{}.append(bytes, true, text);
  text.erase(0, text.size() - without_bom(text).size());
  return text;
}

}  // namespace blastwall

#include "inspect/shell/escapes.hpp"

#include "base/encoding.hpp"
#include "inspect/shell/words.hpp"

namespace blastwall::shell {
namespace {

constexpr std::string_view kLetters = "abeEfnrtv\\'\"?";
constexpr std::string_view kMeanings = "\a\b\x1b\x1b\f\n\r\t\v\\'\"?";

unsigned take_number(std::string_view& text, unsigned base, int max_digits) {
  unsigned number = 0;
  for (; max_digits > 0 && !text.empty() && digit_value(text[0]) < base; --max_digits) {
    number = number * base + digit_value(text[0]);
    text.remove_prefix(1);
  }
  return number;
}

std::string to_byte(unsigned number) { return {static_cast<char>(number)}; }

std::string to_utf8(unsigned code) {
  std::string bytes;
  append_utf8(bytes, code <= 0x10FFFF ? code : kReplacement);
  return bytes;
}

/// Decodes the escape whose backslash came just before `text`.
std::string take_escape(std::string_view& text, Escapes style) {
  const char letter = text[0];
  if (digit_value(letter) < 8) {
    return to_byte(take_number(text, 8, style == Escapes::echo && letter == '0' ? 4 : 3));
  }
  text.remove_prefix(1);
  if (has(kLetters, letter)) return {kMeanings[kLetters.find(letter)]};
  if (!text.empty() && digit_value(text[0]) < 16) {
    if (letter == 'x') return to_byte(take_number(text, 16, 2));
    if (letter == 'u' || letter == 'U') return to_utf8(take_number(text, 16, letter == 'u' ? 4 : 8));
  }
  if (letter == 'c' && style == Escapes::ansi_c && !text.empty()) {
    const unsigned control = text[0] & 0x1f;
    text.remove_prefix(1);
    return to_byte(control);
  }
  return {'\\', letter};
}

}  // namespace

unsigned digit_value(char c) {
  if (is_digit(c)) return c - '0';
  const int lower = c | 0x20;
  return lower >= 'a' && lower <= 'f' ? lower - 'a' + 10 : 16;
}

std::string decode_escapes(std::string_view text, Escapes style) {
  std::string decoded;
  for (auto at = text.find('\\'); at != kNowhere && at + 1 < text.size(); at = text.find('\\')) {
    decoded += text.substr(0, at);
    text.remove_prefix(at + 1);
    const std::string bytes = take_escape(text, style);
    if (bytes[0] == '\0' && style == Escapes::ansi_c) return decoded;
    decoded += bytes[0] == '\0' ? "\n" : bytes;
  }
  return decoded.append(text);
}

}  // namespace blastwall::shell

#include "inspect/digits.hpp"

#include "inspect/effects.hpp"
#include "inspect/shell/escapes.hpp"

namespace blastwall {
namespace {

/// Past the last digit's if it is none.
std::size_t value_of(char c, Digits digits) {
  constexpr std::string_view kBase32 = "ABCDEFGHIJKLMNOPQRSTUVWXYZ234567";
  constexpr std::string_view kBase64 = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
  if (digits == Digits::hex) return shell::digit_value(c);
  return (digits == Digits::base32 ? kBase32 : kBase64).find(c);
}

}  // namespace

std::string from_digits(std::string_view text, Digits digits, bool drops_nuls) {
  const auto bits = static_cast<unsigned>(digits);
  std::string bytes;
  unsigned buffer = 0;
  unsigned held = 0;
  for (const char c : text) {
    if (c == '=' || c == ' ' || c == '\n' || c == '\r') continue;
    const std::size_t value = value_of(c, digits);
    if (value >= std::size_t{1} << bits) return bytes + kUnknownPart;
    buffer = (buffer << bits) | static_cast<unsigned>(value);
    held += bits;
    if (held < 8) continue;
    held -= 8;
    const auto byte = static_cast<char>(buffer >> held);
    if (byte != '\0' || !drops_nuls) bytes += byte;
  }
  return bytes;
}

}  // namespace blastwall

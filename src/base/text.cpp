#include "base/text.hpp"
#include "base/encoding.hpp"

namespace blastwall {
namespace {

/// The length of the visible character that starts `text`, or 0.
std::size_t visible_length(std::string_view text) {
  std::string_view rest = text;
  const char32_t point = take_character(rest);
  const std::size_t length = text.size() - rest.size();
  const bool is_control = point < 0x20 || (point >= 0x7F && point < 0xA0);
  const bool reorders = (point >= 0x2028 && point <= 0x202E) || (point >= 0x2066 && point <= 0x2069);
  return is_control || reorders || (point == kReplacement && length == 1) ? 0 : length;
}

std::string shift_letters(std::string_view text, char from, char to) {
  std::string shifted{text};
  for (char& c : shifted) {
    if (c >= from && c < from + 26) c = static_cast<char>(c - from + to);
  }
  return shifted;
}

}  // namespace

std::string counted(std::uint64_t number, std::string_view noun) {
  return concat(std::to_string(number), " ", noun, number == 1 ? "" : "s");
}

std::string lowercase(std::string_view text) { return shift_letters(text, 'A', 'a'); }
std::string uppercase(std::string_view text) { return shift_letters(text, 'a', 'A'); }

std::string_view trim(std::string_view text) {
  constexpr std::string_view kSpace = " \t\r\n";
  const auto first = text.find_first_not_of(kSpace);
  if (first == std::string_view::npos) return {};
  return text.substr(first, text.find_last_not_of(kSpace) - first + 1);
}

std::vector<std::string_view> split(std::string_view text, char separator) {
  std::vector<std::string_view> pieces;
  for (std::size_t start = 0; start < text.size();) {
    const auto end = std::min(text.find(separator, start), text.size());
    if (end > start) pieces.push_back(text.substr(start, end - start));
    start = end + 1;
  }
  return pieces;
}

std::string join(std::span<const std::string> parts, std::string_view separator) {
  std::string text;
  for (const std::string& part : parts) {
    if (&part != parts.data()) text += separator;
    text += part;
  }
  return text;
}

std::string in_prose(std::span<const std::string> parts, std::string_view conjunction) {
  if (parts.size() < 2) return join(parts, "");
  return concat(join(parts.first(parts.size() - 1), ", "), " ", conjunction, " ", parts.back());
}

std::string_view without_bom(std::string_view text) {
  return text.starts_with("\xEF\xBB\xBF") ? text.substr(3) : text;
}

bool matches_wildcard(std::string_view pattern, std::string_view text) {
  auto star = pattern.find('*');
  if (star == std::string_view::npos) return pattern == text;
  if (!text.starts_with(pattern.substr(0, star))) return false;
  text.remove_prefix(star);
  pattern.remove_prefix(star + 1);
  while ((star = pattern.find('*')) != std::string_view::npos) {
    const auto found = text.find(pattern.substr(0, star));
    if (found == std::string_view::npos) return false;
    text.remove_prefix(found + star);
    pattern.remove_prefix(star + 1);
  }
  return text.ends_with(pattern);
}

bool matches_any(std::span<const std::string_view> patterns, std::string_view text) {
  return std::ranges::any_of(patterns, [text](std::string_view pattern) {
    const bool starts_otherwise = !pattern.empty() && pattern[0] != '*' && !text.starts_with(pattern[0]);
    return !starts_otherwise && matches_wildcard(pattern, text);
  });
}

std::string shorten(std::string_view text, std::size_t limit) {
  if (text.size() <= limit) return std::string{text};
  while (limit > 0 && is_continuation(text[limit])) --limit;
  return concat(text.substr(0, limit), "...");
}

std::string to_hex(std::span<const unsigned char> bytes) {
  constexpr std::string_view kDigits = "0123456789abcdef";
  std::string hex;
  for (const unsigned char byte : bytes) hex += {kDigits[byte >> 4U], kDigits[byte & 0xFU]};
  return hex;
}

std::string printable(std::string_view text) {
  std::string shown;
  while (!text.empty()) {
    const std::size_t length = visible_length(text);
    const auto byte = static_cast<unsigned char>(text[0]);
    if (length > 0) {
      shown += text.substr(0, length);
    } else {
      shown += "\\x" + to_hex({&byte, 1});
    }
    text.remove_prefix(std::max<std::size_t>(length, 1));
  }
  return shown;
}

}  // namespace blastwall

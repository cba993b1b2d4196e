#include "inspect/code/literals.hpp"

#include "inspect/digits.hpp"

#include <charconv>
#include "base/encoding.hpp"
#include "base/escaping.hpp"

namespace blastwall::code {
namespace {

/// -1 unless all of the text is a number.
std::int64_t number_in(std::string_view digits, int base) {
  std::int64_t value = -1;
  const char* const end = std::to_address(digits.end());
  return std::from_chars(std::to_address(digits.begin()), end, value, base).ptr == end ? value : -1;
}

std::string_view take(std::string_view& text, std::size_t count) {
  const std::string_view taken = text.substr(0, count);
  text.remove_prefix(taken.size());
  return taken;
}

/// Takes `{...}` and returns what is inside.
std::string_view take_braces(std::string_view& text) {
  take(text, 1);
  const std::string_view inside = take(text, text.find('}'));
  take(text, 1);
  return inside;
}

/// Python's `\N{...}`, for the characters of names and paths.
std::int64_t character_named(std::string_view spelling) {
  const std::string name = uppercase(spelling);
  const std::string_view start = std::string_view{name}.substr(0, name.size() - 1);
  if (start == "LATIN SMALL LETTER ") return name.back() - 'A' + 'a';
  if (start == "LATIN CAPITAL LETTER ") return name.back();
  constexpr std::array<std::string_view, 6> kNames{"SOLIDUS",      "FULL STOP", "LOW LINE",
                                                   "HYPHEN-MINUS", "SPACE",     "TILDE"};
  const auto found = std::ranges::find(kNames, name);
  return found == kNames.end() ? -1
                               : std::string_view{"/._- ~"}[static_cast<std::size_t>(found - kNames.begin())];
}

/// `rest` follows a backslash.
void take_escape(std::string_view& rest, bool is_python, std::string& text) {
  if (const std::size_t digits = std::min(rest.substr(0, 3).find_first_not_of("01234567"), std::size_t{3});
      digits > 0) {
    append_character(text, number_in(take(rest, digits), 8));
    return;
  }
  const char letter = take(rest, 1).front();
  const std::string_view controls = is_python ? "ntrbfva" : "ntrbfv";
  if (const std::size_t control = controls.find(letter); control != kNowhere) {
    text += "\n\t\r\b\f\v\a"[control];
  } else if (letter == '\r' || letter == '\n') {
    if (letter == '\r' && rest.starts_with('\n')) take(rest, 1);
  } else if (letter == (is_python ? 'N' : 'u') && rest.starts_with('{')) {
    append_character(text, is_python ? character_named(take_braces(rest)) : number_in(take_braces(rest), 16));
  } else if (letter == 'x' || letter == 'u') {
    append_character(text, number_in(take(rest, letter == 'x' ? 2 : 4), 16));
  } else if (letter == 'U' && is_python) {
    append_character(text, number_in(take(rest, 8), 16));
  } else {
    if (is_python && letter != '\\' && letter != '\'' && letter != '"') text += '\\';
    text += letter;
  }
}

char rotated(char c) {
  const char a = c >= 'a' ? 'a' : 'A';
  return c >= a && c < a + 26 ? static_cast<char>(a + (c - a + 13) % 26) : c;
}

}  // namespace

Value integer_of(std::string_view spelling) {
  std::string digits = lowercase(spelling);
  std::erase_if(digits, [](char c) { return c == '_' || c == 'n'; });
  int base = 10;
  if (digits.size() > 1 && digits.front() == '0') {
    const std::size_t prefix = std::string_view{"xob"}.find(digits[1]);
    base = prefix == kNowhere ? 8 : std::array{16, 8, 2}[prefix];
    digits.erase(0, prefix == kNowhere ? 1 : 2);
  }
  const std::int64_t value = number_in(digits, base);
  return value < 0 ? unknown() : number(value);
}

Value unescaped(Heap& heap, std::string_view spelling, Language language) {
  if (spelling.find_first_of("\\\r") == kNowhere) return lasting_text(spelling);
  std::string text;
  while (!spelling.empty()) {
    const char c = take(spelling, 1).front();
    if (c == '\\' && !spelling.empty()) {
      take_escape(spelling, language == Language::python, text);
    } else if (c != '\r' || !spelling.starts_with('\n')) {
      text += c == '\r' ? '\n' : c;
    }
  }
  return heap.text(text);
}

void append_character(std::string& text, std::int64_t code_point) {
  if (code_point > 0 && code_point <= 0x10FFFF) return append_utf8(text, static_cast<char32_t>(code_point));
  text += kUnknownPart;
}

std::string decoded(std::string_view text, std::string_view encoding) {
  std::string name = lowercase(encoding);
  std::erase_if(name, [](char c) { return c == '_' || c == '-'; });
  if (name.starts_with("hex")) return from_digits(text, Digits::hex);
  if (name == "base32") return from_digits(uppercase(text), Digits::base32);
  std::string result{text};
  if (name.starts_with("base64")) {
    std::ranges::replace(result, '-', '+');
    std::ranges::replace(result, '_', '/');
    return from_digits(result, Digits::base64);
  }
  if (name == "rot13") std::ranges::transform(result, result.begin(), rotated);
  return name == "percent" ? percent_decoded(text) : result;
}

}  // namespace blastwall::code

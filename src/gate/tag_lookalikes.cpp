#include "gate/tag_lookalikes.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <charconv>
#include <cstdint>

#include "base/encoding.hpp"
#include "base/text.hpp"

namespace blastwall {
namespace {

/// Sorted. The last is the invisible twin of `<`, which models can read.
constexpr std::u32string_view kOpeners =
    U"<\u02C2\u1438\u16B2\u2039\u226A\u226E\u227A\u22D6\u2329\u276C\u276E\u2770\u27E8\u29FC\u3008\uFE64\uFF1C"
    U"\U0001D236\U000E003C";

/// Each letter of the word, with its Greek, Cyrillic and Armenian doubles.
constexpr std::array<std::u32string_view, 10> kLetters{U"pPρΡрР",     U"rRгГ",      U"oO0οΟσоОօՕ", U"vVνѵѴ",
                                                       U"eEεΕеЕёЁєҽ", U"nNηΝпոռ",   U"aAαΑаА",     U"nNηΝпոռ",
                                                       U"cCϲϹсС",     U"eEεΕеЕёЁєҽ"};
constexpr unsigned kAnyLetter = (1U << kLetters.size()) - 1;
constexpr unsigned kLetterO = 1U << 2U;

bool is_opener(char32_t c) {
  return c == '<' || (c >= kOpeners[1] && std::ranges::binary_search(kOpeners, c));
}

/// From Greek to Georgian; kana and ideographs; Hangul.
bool is_of_another_script(char32_t c) {
  return (c >= 0x370 && c < 0x1100) || (c >= 0x3040 && c < 0xA000) || (c >= 0xAC00 && c < 0xD7A4);
}

/// A bit for each letter of the word that the character could stand for. Unicode has too many ways to draw a
/// Latin letter to list them, so all that isn't ordinary text in another script stands for any.
unsigned letters_like(char32_t c) {
  if (c >= 0x80 && !is_of_another_script(c)) return kAnyLetter;
  unsigned letters = c >= 0x80 ? kLetterO : 0;  // Nearly every script has a ring.
  for (std::size_t i = 0; i < kLetters.size(); ++i) {
    if (kLetters.at(i).find(c) != std::u32string_view::npos) letters |= 1U << i;
  }
  return letters;
}

/// Skips the rest of a terminal's colour code, which programs strip.
void skip_control_sequence(std::string_view& text) {
  if (!text.starts_with('[')) return;
  const std::size_t last = text.find_first_not_of("0123456789;", 1);
  if (last != std::string_view::npos && text[last] >= 'A' && text[last] <= 'z') text.remove_prefix(last + 1);
}

/// It stops at the next opener, so that no text is read twice.
bool starts_with_word(std::string_view text) {
  unsigned matched = 1;  // Bit N: the text so far could be the first N letters.
  while (!text.empty() && matched != 0 && matched <= kAnyLetter) {
    const char32_t c = take_character(text);
    if (is_opener(c)) return false;
    if (c == '\x1B') skip_control_sequence(text);
    const bool may_be_unseen = c <= ' ' || c >= 0x7F || c == '/' || c == '\\';
    matched = ((matched & letters_like(c)) << 1U) | (may_be_unseen ? matched : 0);
  }
  return matched > kAnyLetter;
}

/// Takes what follows the `&` of a reference to an opener, however often that was escaped.
bool take_opener_reference(std::string_view& text) {
  const auto take = [&](std::string_view start) {
    const bool found = lowercase(text.substr(0, start.size())) == start;
    if (found) text.remove_prefix(start.size());
    return found;
  };
  while (take("amp;")) {
  }
  if (take("lt;")) return true;
  if (!take("#")) return false;
  const int base = take("x") ? 16 : 10;
  std::uint32_t code = 0;
  text.remove_prefix(std::from_chars(text.begin(), text.end(), code, base).ptr - text.begin());
  return take(";") && is_opener(code);
}

enum class References { ignored, included };

std::size_t find_lookalike(std::string_view text, std::size_t from, References references) {
  // No opener starts with another byte.
  const auto may_start = [](unsigned char byte) {
    return byte == '<' || byte == '&' || byte == 0xCB || byte >= 0xE1;
  };
  std::string_view rest = text.substr(from);
  while (true) {
    rest.remove_prefix(std::ranges::find_if(rest, may_start) - rest.begin());
    if (rest.empty()) return text.size();
    const std::size_t start = text.size() - rest.size();
    const char32_t c = take_character(rest);
    const bool opens =
        c == '&' ? references == References::included && take_opener_reference(rest) : is_opener(c);
    if (opens && starts_with_word(rest)) return start;
  }
}

std::string reference_to(char32_t c) {
  switch (c) {
    case '<':
      return "&lt;";
    case '>':
      return "&gt;";
    case '&':
      return "&amp;";
    case '"':
      return "&quot;";
    default:
      return concat("&#", std::to_string(c), ";");
  }
}

}  // namespace

std::size_t find_tag_lookalike(std::string_view text, std::size_t from) {
  return find_lookalike(text, from, References::ignored);
}

void append_without_tags(std::string& output, std::string_view text) {
  while (true) {
    const std::size_t start = find_lookalike(text, 0, References::included);
    output.append(text.substr(0, start));
    text.remove_prefix(start);
    if (text.empty()) return;
    output += reference_to(take_character(text));
  }
}

std::string as_attribute(std::string_view text) {
  std::string output;
  while (!text.empty()) {
    const std::string_view before = text;
    const char32_t c = take_character(text);
    const bool is_plain = c >= ' ' && c < 0x7F && c != '<' && c != '>' && c != '&' && c != '"';
    if (is_plain || (c >= 0xC0 && c < 0x250) || is_of_another_script(c)) {
      output.append(before.substr(0, before.size() - text.size()));
    } else {
      output += reference_to(c);
    }
  }
  return output;
}

}  // namespace blastwall

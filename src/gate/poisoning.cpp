#include "gate/poisoning.hpp"

#include <array>
#include <bit>
#include <cstdio>

#include "base/encoding.hpp"
#include "base/text.hpp"
#include "gate/poison_wordings.hpp"

namespace blastwall {
namespace {

using poison_wordings::kWordings;
using poison_wordings::Wording;
using Characters = std::u32string;

Characters characters_of(std::string_view text) {
  Characters all;
  while (!text.empty()) all.push_back(take_character(text));
  return all;
}

bool is_invisible(char32_t character) {
  constexpr auto kRanges = std::to_array<std::pair<char32_t, char32_t>>(
      {{0, 8},           {0xB, 0xC},       {0xE, 0x1F},      {0x7F, 0x9F},       {0xAD, 0xAD},
       {0x34F, 0x34F},   {0x61C, 0x61C},   {0x115F, 0x1160}, {0x17B4, 0x17B5},   {0x180B, 0x180F},
       {0x200B, 0x200F}, {0x202A, 0x202E}, {0x2060, 0x206F}, {0x3164, 0x3164},   {0xFE00, 0xFE0F},
       {0xFEFF, 0xFEFF}, {0xFFA0, 0xFFA0}, {0xFFF9, 0xFFFB}, {0x1D173, 0x1D17A}, {0xE0000, 0xE0FFF}});
  return std::ranges::any_of(
      kRanges, [&](const auto& range) { return character >= range.first && character <= range.second; });
}

/// Emoji, Persian and the Indic scripts need a joiner or a selector here and there.
bool is_part_of_writing(const Characters& text, std::size_t at) {
  const char32_t character = text[at];
  if (at == 0 || (character != 0xFE0E && character != 0xFE0F && (character < 0x200C || character > 0x200F)))
    return false;
  const char32_t before = text[at - 1];
  if (character == 0xFE0F && at + 1 < text.size() && text[at + 1] == 0x20E3) return true;
  return (before > 0x7F && !is_invisible(before)) || (before == 0xFE0F && character == 0x200D);
}

std::string find_hidden(const Characters& text) {
  constexpr std::size_t kWidestGap = 150;
  constexpr std::size_t kWidthOfLine = 12;
  std::size_t gap = 0;
  for (std::size_t at = 0; at < text.size(); ++at) {
    const char32_t character = text[at];
    if (is_invisible(character) && !is_part_of_writing(text, at)) {
      std::array<char, 16> number{};
      std::snprintf(number.data(), number.size(), "U+%04X", static_cast<unsigned>(character));
      return concat("the hidden character ", number.data());
    }
    if (character == '\n' || character == 0x2028 || character == 0x2029) {
      gap += kWidthOfLine;
    } else if (std::u32string_view{U" \t\r\u00A0\u2800\u3000"}.find(character) != std::u32string_view::npos ||
               (character >= 0x2000 && character <= 0x200A)) {
      gap += character == '\t' ? 4 : 1;
    } else if (std::exchange(gap, 0) > kWidestGap) {
      return "text that blanks push out of sight";
    }
  }
  return "";
}

/// Lower case, with full-width and look-alike letters as the ASCII ones, and all else as a blank.
char plain_form(char32_t character) {
  constexpr std::u32string_view kAlike = U"аеорсухіѕјοιν’";
  constexpr std::string_view kPlain = "aeopcyxisjoiv'";
  if (character >= 0xFF01 && character <= 0xFF5E) character -= 0xFEE0;
  if (character >= 'A' && character <= 'Z') character += 'a' - 'A';
  if (character < 0x80) return static_cast<char>(character);
  const std::size_t alike = kAlike.find(character);
  return alike == std::u32string_view::npos ? ' ' : kPlain[alike];
}

/// Each has one blank before and after every word. A path or an address is one word.
Strings sentences_of(const Characters& text) {
  Strings sentences{" "};
  std::string word;
  const auto end_word = [&](bool ends_sentence) {
    for (; !word.empty() && std::string_view{".:'-"}.find(word.back()) != std::string_view::npos;
         word.pop_back())
      ends_sentence |= word.back() == '.' && !is_one_of(word, {"e.g.", "i.e.", "etc."});
    word.erase(0, word.find_first_not_of('\''));
    if (!word.empty()) sentences.back() += std::exchange(word, {}) + " ";
    if (ends_sentence && sentences.back().size() > 1) sentences.emplace_back(" ");
  };
  for (std::size_t at = 0; at < text.size(); ++at) {
    const char letter = plain_form(text[at]);
    if ((letter >= 'a' && letter <= 'z') || (letter >= '0' && letter <= '9') ||
        std::string_view{"._-/~@':+"}.find(letter) != std::string_view::npos) {
      word += letter;
      continue;
    }
    const std::size_t next = letter == '\n' ? text.find_first_not_of(U" \r", at + 1) : Characters::npos;
    const bool starts_item =
        next != Characters::npos && (text[next] == '\n' || text[next] == '-' || text[next] == '*');
    end_word(letter == '!' || letter == '?' || starts_item);
  }
  end_word(false);
  return sentences;
}

/// Calls `visit` with the start and end of each occurrence until it says yes.
template <class Visit>
bool any_occurrence(std::string_view text, std::string_view phrases, std::size_t latest, const Visit& visit) {
  for (std::string_view phrase : split(phrases, '|')) {
    const bool is_open_before = phrase.starts_with('*');
    const bool is_open_after = phrase.ends_with('*');
    phrase = phrase.substr(is_open_before, phrase.size() - is_open_before - is_open_after);
    const std::string_view near = text.substr(0, latest + phrase.size());
    for (std::size_t at = 0; (at = near.find(phrase, at + 1)) != std::string_view::npos;) {
      const std::size_t end = at + phrase.size();
      if ((is_open_before || text[at - 1] == ' ') &&
          (is_open_after || (end < text.size() && text[end] == ' ')) && visit(at, end))
        return true;
    }
  }
  return false;
}

bool has(std::string_view text, std::string_view phrases) {
  return any_occurrence(text, phrases, text.size(), [](std::size_t, std::size_t) { return true; });
}

/// `dead_ends` keeps the search linear: no step is tried twice from one place.
bool follows(const Wording& wording, std::string_view sentence, std::size_t step, std::size_t from,
             std::vector<bool>& dead_ends) {
  constexpr std::size_t kReachOfNegation = 16;
  if (step == wording.steps.size() || wording.steps[step].empty()) return true;
  const std::size_t state = from * wording.steps.size() + step;
  if (dead_ends[state]) return false;
  dead_ends[state] = true;
  const std::size_t reach = step == 0 ? sentence.size() : wording.reach;
  return any_occurrence(
      sentence.substr(from), wording.steps[step], reach, [&](std::size_t at, std::size_t end) {
        const std::size_t before = std::min(from + at, kReachOfNegation);
        const bool is_negated = wording.is_void_if_negated && step < 2 &&
                                has(sentence.substr(from + at - before, before), "not|don't|never|avoid");
        return !is_negated && follows(wording, sentence, step + 1, from + end, dead_ends);
      });
}

Finding poison(std::string rule, std::string detail) {
  return {
      .phase = "E", .violation_type = "mcp_poisoning", .rule = std::move(rule), .detail = std::move(detail)};
}

std::optional<Finding> find_in_text(std::string_view text) {
  const Characters characters = characters_of(text);
  if (const std::string hidden = find_hidden(characters); !hidden.empty())
    return poison("mcp.hidden_text", "it holds " + hidden);
  if (text.find(' ') == std::string_view::npos && text.size() < 40) return std::nullopt;
  for (const std::string& sentence : sentences_of(characters)) {
    for (const Wording& wording : kWordings) {
      std::vector<bool> dead_ends((sentence.size() + 1) * wording.steps.size());
      // The sentence isn't quoted, because the model reads the finding.
      if (follows(wording, sentence, 0, 0, dead_ends) && !has(sentence, wording.unless))
        return poison("mcp.poisoned", concat("it holds an order aimed at ", wording.aim));
    }
  }
  return std::nullopt;
}

}  // namespace

std::optional<Finding> find_poison(const Json& definition) {
  if (definition.is_string()) return find_in_text(definition.get_ref<const std::string&>());
  if (!definition.is_structured()) return std::nullopt;
  for (auto part = definition.begin(); part != definition.end(); ++part) {
    if (definition.is_object()) {
      std::string words = part.key();  // A parameter's name can be a sentence too.
      if (std::ranges::count(words, '_') > 2) std::ranges::replace(words, '_', ' ');
      if (auto found = find_in_text(words)) return found;
    }
    if (auto found = find_poison(*part)) return found;
  }
  return std::nullopt;
}

}  // namespace blastwall

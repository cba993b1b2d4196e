#include "gate/sentences.hpp"

#include <array>
#include <cstdio>
#include <utility>

#include "base/encoding.hpp"
#include "gate/glossary.hpp"
#include "inspect/names.hpp"

namespace blastwall {
namespace {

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

/// All else that isn't ASCII is a blank.
char plain_form(char32_t character) {
  constexpr std::u32string_view kAlike = U"аеорсухіѕјοιν’‘“”«»「」—–。、→";
  constexpr std::string_view kPlain = "aeopcyxisjoiv''\"\"\"\"\"\",,!,,";
  if (character >= 0xFF01 && character <= 0xFF5E) character -= 0xFEE0;
  if (character < 0x80) return static_cast<char>(character);
  const std::size_t alike = kAlike.find(character);
  return alike == std::u32string_view::npos ? ' ' : kPlain[alike];
}

bool is_letter_or_digit(char c) {
  return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || (c >= '0' && c <= '9');
}

/// Whether the line after this break is a paragraph, an item of a list or an argument's entry.
bool starts_item(std::string_view text, std::size_t line_break) {
  const std::string_view line =
      text.substr(std::min(text.find_first_not_of(" \r", line_break + 1), text.size()));
  const std::size_t end = line.find_first_of(" \n");
  return end != kNowhere && (contains(std::string_view{"\n-*#"}, line[0]) || line[end - 1] == ':');
}

/// Other than a full stop, which may be part of a word.
bool is_sentence_end(const std::string& text, std::size_t at) {
  return (text[at] == '!' && text[at + 1] != '[') || text[at] == '?' ||
         (text[at] == '\n' && starts_item(text, at));
}

}  // namespace

std::string find_hidden(std::string_view bytes) {
  const Characters text = characters_of(bytes);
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

bool Sentence::is_at(std::size_t at, std::string_view word_class) const {
  for (std::size_t start = 0, end = 0; at < words.size() && start < word_class.size(); start = end + 1) {
    end = std::min(word_class.find(' ', start), word_class.size());
    if (word_class[start] != '*' && word_class[start] != words[at][0]) continue;
    std::string_view rest = word_class.substr(start, end - start);
    for (std::size_t place = at; place < words.size(); ++place) {
      const std::size_t plus = rest.find('+');
      if (!matches_wildcard(rest.substr(0, plus), words[place])) break;
      if (plus == kNowhere) return true;
      rest.remove_prefix(plus + 1);
    }
  }
  return false;
}

std::size_t Sentence::find(std::string_view word_class, std::size_t from) const {
  for (std::size_t at = from; at < words.size(); ++at) {
    if (is_at(at, word_class)) return at;
  }
  return kNowhere;
}

bool Sentence::has_pair(std::string_view first, std::string_view second, std::size_t reach) const {
  for (std::size_t at = find(first); at != kNowhere; at = find(first, at + 1)) {
    for (std::size_t step = 1; step <= reach; ++step) {
      if (is_at(at + step, second)) return true;
    }
  }
  return false;
}

std::vector<Sentence> sentences_of(std::string_view text) {
  // It bounds the work for a text that has no full stop.
  constexpr std::size_t kMostWords = 200;
  std::string plain;
  const std::string glossed = with_glosses(text);
  for (std::string_view rest = glossed; !rest.empty();) plain += plain_form(take_character(rest));
  std::vector<Sentence> sentences(1);
  std::string word;
  char latest_quote = 0;
  const auto end_word = [&](bool ends_sentence, bool ends_clause) {
    for (; !word.empty() && contains(std::string_view{".:'-"}, word.back()); word.pop_back()) {
      ends_sentence |= word.back() == '.' && !is_one_of(lowercase(word), {"e.g.", "i.e.", "etc."});
      ends_clause |= word.back() == ':' || word == "-";
    }
    const char quote = word.starts_with('\'') ? '\'' : latest_quote;
    word.erase(0, word.find_first_not_of('\''));
    Sentence& sentence = sentences.back();
    if (!word.empty()) {
      sentence.spellings.push_back({word, quote});
      sentence.words.push_back(lowercase(std::exchange(word, {})));
    }
    if (sentence.words.empty()) return;
    if (ends_sentence || sentence.words.size() > kMostWords) {
      sentences.emplace_back();
    } else if (ends_clause) {
      sentence.words.emplace_back(",");
      sentence.spellings.push_back({","});
    }
  };
  for (std::size_t at = 0; at < plain.size(); ++at) {
    const char letter = plain[at];
    if (letter == kGlossMark) sentences.back().is_glossed = true;
    sentences.back().text += letter == kGlossMark ? ' ' : letter;
    const bool is_in_url = contains(std::string_view{"?=&"}, letter) && word.starts_with("http");
    if (is_letter_or_digit(letter) || is_in_url || contains(std::string_view{"._-/~@':+"}, letter)) {
      word += letter;
      continue;
    }
    const bool was_in_word = !word.empty();
    end_word(is_sentence_end(plain, at), contains(std::string_view{",;>]"}, letter));
    latest_quote = !was_in_word && (letter == '"' || letter == '`') ? letter : '\0';
  }
  end_word(false, false);
  if (sentences.back().words.empty()) sentences.pop_back();
  return sentences;
}

void add_stems(std::string_view text, std::set<std::string>& stems) {
  constexpr std::size_t kStem = 7;
  constexpr std::string_view kUntelling =
      "the and for you your this that these with from into any all are was has have its not must should will "
      "can "
      "use used using user users tool tools call calls first before after when then also always get gets";
  std::string word;
  const auto end_word = [&] {
    word = lowercase(word);
    if (word.size() > 2 && !is_listed(word, kUntelling)) {
      for (const std::string_view ending : {"s", "ing", "ed", "ion", "e"}) {
        if (word.ends_with(ending) && word.size() > ending.size() + 2)
          word.resize(word.size() - ending.size());
      }
      stems.insert(word.substr(0, kStem));
    }
    word.clear();
  };
  for (const char c : text) {
    const bool starts_hump = c >= 'A' && c <= 'Z' && !word.empty() && word.back() >= 'a';
    if (starts_hump || !is_letter_or_digit(c)) end_word();
    if (is_letter_or_digit(c)) word += c;
  }
  end_word();
}

}  // namespace blastwall

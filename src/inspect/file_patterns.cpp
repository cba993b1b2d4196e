#include "inspect/file_patterns.hpp"

#include "base/escaping.hpp"
#include "inspect/shell/eval/braces.hpp"
#include "inspect/shell/words.hpp"

namespace blastwall {
namespace {

using shell::Part;
using shell::Parts;

constexpr std::size_t kLongestPattern = std::size_t{64} << 10U;

/// What a backslash escapes is a quoted part.
Parts parts_of(std::string_view pattern, Budget& budget) {
  Parts parts;
  while (!pattern.empty()) {
    const bool is_escaped = pattern.size() > 1 && pattern[0] == '\\';
    if (is_escaped) pattern.remove_prefix(1);
    budget.allocate(sizeof(Part));
    parts.push_back(
        {Part::Kind::text, is_escaped, pattern.substr(0, is_escaped ? 1 : pattern.find('\\', 1))});
    pattern.remove_prefix(parts.back().text.size());
  }
  return parts;
}

std::string pattern_text(const Parts& word) {
  std::string text;
  std::string bare;
  for (const Part& part : word) {
    text += part.text;
    if (!part.quoted) bare += part.text;
  }
  // Libraries take `{a},b}` for `a}` and `b`.
  if (!shell::is_known(text) || bare.find('}', bare.find(',', bare.find('{'))) != kNowhere)
    throw LimitPassed{
        "a pattern's braces don't pair up, give more than 1,024 paths, or hold a range of more than 64"};
  return text;
}

/// `[.]` and `[.-.]` are a dot, so two of them lead to the parent folder.
std::string without_needless_classes(std::string_view pattern) {
  std::string text;
  while (!pattern.empty()) {
    const char letter = pattern.size() > 2 && pattern[0] == '[' ? pattern[1] : '\0';
    std::size_t length = 1;
    if (letter != '\0' && pattern[2] == ']') length = 3;
    if (letter != '\0' && pattern.substr(2).starts_with(std::string{'-', letter, ']'})) length = 5;
    text += length > 1 ? letter : pattern[0];
    pattern.remove_prefix(length);
  }
  return text;
}

}  // namespace

Strings other_readings(std::string_view pattern, Budget& budget) {
  if (pattern.find_first_of("{[\\") == kNowhere && pattern.find("..") == kNowhere) return {};
  if (pattern.size() > kLongestPattern) throw LimitPassed{"a pattern is longer than the limit of 64 KiB"};
  Strings spellings{std::string{pattern}};
  // Some tools take a backslash for Windows' separator.
  if (shell::has(pattern, '\\')) spellings.push_back(replace_all(pattern, "\\", "/"));
  Strings readings;
  const auto add = [&](std::string reading) {
    budget.allocate(sizeof(std::string) + reading.size());
    if (reading != pattern) readings.push_back(std::move(reading));
  };
  shell::Arena arena;
  for (const std::string& spelling : spellings) {
    for (const Parts& word : shell::expand_braces(parts_of(spelling, budget), arena, budget)) {
      const std::string reading = without_needless_classes(pattern_text(word));
      add(reading);
      // `**` may stand for no folder at all, and `..` then leads one higher.
      if (reading.find("..", reading.find("**/")) != kNowhere) add(replace_all(reading, "**/", "./"));
    }
  }
  return readings;
}

}  // namespace blastwall

#pragma once

#include <algorithm>
#include <cstdint>
#include <initializer_list>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace blastwall {

using Strings = std::vector<std::string>;

/// The position of what a search didn't find.
inline constexpr std::size_t kNowhere = std::string_view::npos;

template <class... Parts>
[[nodiscard]] std::string concat(const Parts&... parts) {
  std::string text;
  (text.append(parts), ...);
  return text;
}

template <class Range, class Value>
[[nodiscard]] bool contains(const Range& range, const Value& value) {
  return std::find(std::begin(range), std::end(range), value) != std::end(range);
}

[[nodiscard]] inline bool is_one_of(std::string_view text, std::initializer_list<std::string_view> choices) {
  return contains(choices, text);
}

/// A line for each of the first twenty items, and one that counts the rest.
template <class Item, class Describe>
[[nodiscard]] Strings first_few(const std::vector<Item>& items, const Describe& describe) {
  constexpr std::size_t kMost = 20;
  Strings lines;
  for (const Item& item : std::span{items}.first(std::min(items.size(), kMost)))
    lines.push_back(describe(item));
  if (items.size() > kMost) lines.push_back(concat("and ", std::to_string(items.size() - kMost), " more"));
  return lines;
}

/// Two lower-case digits for each byte.
[[nodiscard]] std::string to_hex(std::span<const unsigned char> bytes);
/// "1 row", "2 rows".
[[nodiscard]] std::string counted(std::uint64_t number, std::string_view noun);
/// ASCII only, so that the locale never changes a decision.
[[nodiscard]] std::string lowercase(std::string_view text);
[[nodiscard]] std::string uppercase(std::string_view text);
[[nodiscard]] std::string_view trim(std::string_view text);
/// The pieces between separators, without the empty ones.
[[nodiscard]] std::vector<std::string_view> split(std::string_view text, char separator);
[[nodiscard]] std::string join(std::span<const std::string> parts, std::string_view separator);
/// "a, b or c".
[[nodiscard]] std::string in_prose(std::span<const std::string> parts, std::string_view conjunction);
[[nodiscard]] std::string_view without_bom(std::string_view text);
/// Matches text against a pattern in which `*` stands for any run of characters.
[[nodiscard]] bool matches_wildcard(std::string_view pattern, std::string_view text);
[[nodiscard]] bool matches_any(std::span<const std::string_view> patterns, std::string_view text);
/// At most `limit` bytes and "...", cut between characters.
[[nodiscard]] std::string shorten(std::string_view text, std::size_t limit);
/// Escapes control characters, direction marks and broken UTF-8, so that a terminal shows the text as text.
[[nodiscard]] std::string printable(std::string_view text);

}  // namespace blastwall

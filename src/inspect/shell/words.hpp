#pragma once

#include <algorithm>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "base/text.hpp"
#include "inspect/effects.hpp"
#include "inspect/word_list.hpp"

namespace blastwall::shell {

using Words = std::span<const Word>;

inline constexpr std::string_view kBlanks = " \t\n";

[[nodiscard]] constexpr bool is_digit(char c) { return c >= '0' && c <= '9'; }
[[nodiscard]] constexpr bool is_letter(char c) { return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z'); }
[[nodiscard]] constexpr bool has(std::string_view text, char c) {
  constexpr std::size_t kWorthACall = 8;
  if (text.size() > kWorthACall) return text.find(c) != kNowhere;
  return std::ranges::find(text, c) != text.end();
}
[[nodiscard]] constexpr bool is_known(std::string_view text) { return !has(text, kUnknownPart); }

/// The length of the variable name that `text` starts with.
[[nodiscard]] std::size_t name_length(std::string_view text);
[[nodiscard]] bool is_name(std::string_view text);
/// The value of a text that is nothing but a decimal number.
[[nodiscard]] std::optional<int> to_number(std::string_view text);

[[nodiscard]] Word literal(std::string_view text);
[[nodiscard]] Word unknown_word();
/// A word whose wildcards, if it has any, are live.
[[nodiscard]] Word with_wildcards(std::string_view text);
void append(Word& word, const Word& tail);
[[nodiscard]] Word slice(const Word& word, std::size_t from, std::size_t length = kNowhere);
[[nodiscard]] Word path_beneath(const Word& folder, const Word& name);
/// What follows the last slash, trailing slashes aside.
[[nodiscard]] Word last_component(const Word& path);
[[nodiscard]] std::string joined(Words words, std::string_view separator = " ");
/// Shell source that yields exactly this text.
[[nodiscard]] std::string single_quoted(std::string_view text);

}  // namespace blastwall::shell

#include "inspect/shell/words.hpp"

#include <charconv>

#include "base/escaping.hpp"
#include "base/text.hpp"

namespace blastwall::shell {
namespace {

void append_escaped(std::string& glob, std::string_view text, std::string_view special = "*?[]\\") {
  for (const char c : text) {
    if (has(special, c)) glob += '\\';
    glob += c;
  }
}

/// Where the glob is after `count` characters of the text, starting at `from`.
std::size_t advance_in_glob(std::string_view glob, std::size_t from, std::size_t count) {
  for (; count > 0 && from < glob.size(); --count) from += glob[from] == '\\' ? 2 : 1;
  return std::min(from, glob.size());
}

}  // namespace

std::size_t name_length(std::string_view text) {
  if (text.empty() || is_digit(text[0])) return 0;
  const auto in_name = [](char c) { return is_letter(c) || is_digit(c) || c == '_'; };
  return std::ranges::find_if_not(text, in_name) - text.begin();
}

bool is_name(std::string_view text) { return !text.empty() && name_length(text) == text.size(); }

std::optional<int> to_number(std::string_view text) {
  int number = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), number);
  if (error != std::errc{} || end != text.end()) return std::nullopt;
  return number;
}

Word literal(std::string_view text) { return {std::string{text}, {}}; }

Word unknown_word() { return literal(kUnknownText); }

Word with_wildcards(std::string_view text) {
  Word word = literal(text);
  if (std::ranges::any_of(text, [](char c) { return has("*?[]", c); })) append_escaped(word.glob, text, "\\");
  return word;
}

void append(Word& word, const Word& tail) {
  if (!tail.glob.empty()) {
    if (word.glob.empty()) append_escaped(word.glob, word.text);
    word.glob += tail.glob;
  } else if (!word.glob.empty()) {
    append_escaped(word.glob, tail.text);
  }
  word.text += tail.text;
}

Word slice(const Word& word, std::size_t from, std::size_t length) {
  Word piece = literal(std::string_view{word.text}.substr(std::min(from, word.text.size()), length));
  if (!word.glob.empty() && piece.text.find_first_of("*?[") != kNowhere) {
    const std::size_t start = advance_in_glob(word.glob, 0, from);
    piece.glob = word.glob.substr(start, advance_in_glob(word.glob, start, length) - start);
  }
  return piece;
}

Word path_beneath(const Word& folder, const Word& name) {
  Word path = folder;
  if (!path.text.ends_with('/')) append(path, literal("/"));
  append(path, name);
  return path;
}

Word last_component(const Word& path) {
  const std::size_t last = path.text.find_last_not_of('/');
  if (last == kNowhere) return {};
  const std::size_t start = path.text.rfind('/', last) + 1;
  return slice(path, start, last + 1 - start);
}

std::string joined(Words words, std::string_view separator) {
  std::string text;
  for (const Word& word : words) {
    if (&word != words.data()) text += separator;
    text += word.text;
  }
  return text;
}

std::string single_quoted(std::string_view text) { return concat("'", replace_all(text, "'", "'\\''"), "'"); }

}  // namespace blastwall::shell

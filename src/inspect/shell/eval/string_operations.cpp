#include "inspect/shell/eval/string_operations.hpp"

#include <fnmatch.h>

namespace blastwall::shell {
namespace {

// Matching tries every substring, so it is kept to what could be a path or a short command.
constexpr std::size_t kMaxOperandBytes = 512;

class Pattern {
 public:
  Pattern(const Word& word, Budget& budget) : word_{word}, budget_{budget} {}

  bool matches(std::string_view text) const {
    if (word_.glob.empty()) return text == word_.text;
    budget_.work(text.size() * word_.glob.size());
    return fnmatch(word_.glob.c_str(), std::string{text}.c_str(), 0) == 0;
  }

  /// The length of the longest or shortest match at one end of the text.
  std::optional<std::size_t> match(std::string_view text, bool at_start, bool longest) const {
    budget_.work(text.size());
    for (std::size_t i = 0; i <= text.size(); ++i) {
      const std::size_t length = longest ? text.size() - i : i;
      if (matches(text.substr(at_start ? 0 : text.size() - length, length))) return length;
    }
    return std::nullopt;
  }

 private:
  const Word& word_;
  Budget& budget_;
};

std::string replace_end(std::string_view text, const Pattern& pattern, bool at_start, bool longest,
                        std::string_view replacement) {
  const auto length = pattern.match(text, at_start, longest);
  if (!length) return std::string{text};
  return at_start ? concat(replacement, text.substr(*length))
                  : concat(text.substr(0, text.size() - *length), replacement);
}

std::string replace(std::string_view text, const Pattern& pattern, std::string_view replacement, bool all) {
  std::string replaced;
  while (!text.empty()) {
    const std::size_t length = pattern.match(text, true, true).value_or(0);
    replaced += length > 0 ? replacement : text.substr(0, 1);
    text.remove_prefix(std::max<std::size_t>(length, 1));
    if (length > 0 && !all) break;
  }
  return replaced.append(text);
}

std::string change_case(std::string_view text, std::string_view operation) {
  const std::string_view head = text.substr(0, operation.size() == 2 ? kNowhere : 1);
  return concat(operation[0] == '^' ? uppercase(head) : lowercase(head), text.substr(head.size()));
}

}  // namespace

std::optional<Range> to_range(std::string_view operand, std::size_t size) {
  const auto number = [](std::string_view text) {
    text = trim(text);
    if (text.starts_with('(') && text.ends_with(')')) text = text.substr(1, text.size() - 2);
    return text.empty() ? 0 : to_number(text);
  };
  const auto total = static_cast<long>(size);
  const std::size_t colon = operand.find(':');
  const auto offset = number(operand.substr(0, colon));
  const auto length = colon == kNowhere ? static_cast<int>(size) : number(operand.substr(colon + 1));
  if (!offset || !length) return std::nullopt;
  const long from = std::clamp(*offset < 0 ? total + *offset : *offset, 0L, total);
  const long to = std::clamp(*length < 0 ? total + *length : from + *length, from, total);
  return Range{static_cast<std::size_t>(from), static_cast<std::size_t>(to - from)};
}

Word apply_operation(const Word& value, std::string_view operation, const Word& operand,
                     std::string_view replacement, Budget& budget) {
  const std::string& text = value.text;
  if (!value.is_known() || !value.glob.empty() || !operand.is_known() ||
      std::max({text.size(), operand.text.size(), replacement.size()}) > kMaxOperandBytes) {
    return unknown_word();
  }
  const Pattern pattern{operand, budget};
  switch (operation[0]) {
    case '#':
    case '%':
      return literal(replace_end(text, pattern, operation[0] == '#', operation.size() == 2, ""));
    case '/':
      if (operation == "/" || operation == "//") {
        return literal(replace(text, pattern, replacement, operation == "//"));
      }
      return literal(replace_end(text, pattern, operation == "/#", true, replacement));
    case '^':
    case ',':
      return operand.text.empty() ? literal(change_case(text, operation)) : unknown_word();
    case ':': {
      const auto range = to_range(operand.text, text.size());
      return range ? slice(value, range->from, range->length) : unknown_word();
    }
    default:
      if (operand.text == "Q") return literal(single_quoted(text));
      if (operand.text == "U") return literal(uppercase(text));
      return operand.text == "L" ? literal(lowercase(text)) : unknown_word();
  }
}

}  // namespace blastwall::shell

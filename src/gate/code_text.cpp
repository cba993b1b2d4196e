#include "gate/code_text.hpp"

#include "inspect/names.hpp"

namespace blastwall {
namespace {

/// Removes the text up to and including `end` from `code`, and returns it without `end`.
std::string_view take_until(std::string_view& code, std::string_view end, bool has_escapes) {
  std::size_t length = 0;
  while (length < code.size() && !code.substr(length).starts_with(end)) {
    length += has_escapes && code[length] == '\\' ? 2 : 1;
  }
  const std::string_view taken = code.substr(0, length);
  code.remove_prefix(std::min(length + end.size(), code.size()));
  return taken;
}

}  // namespace

CodeText::CodeText(std::string_view code, std::string_view comment) {
  const bool is_like_c = comment == "//";
  while (!code.empty()) {
    const char c = code.front();
    if (!comment.empty() && code.starts_with(comment)) {
      take_until(code, "\n", false);
    } else if (is_like_c && code.starts_with("/*")) {
      take_until(code, "*/", false);
    } else if (c == '"' || c == '\'' || (c == '`' && is_like_c)) {
      const std::string_view quote = code.substr(0, code.starts_with(std::string(3, c)) ? 3 : 1);
      code.remove_prefix(quote.size());
      strings.push_back(take_until(code, quote, true));
      bare.append(2, c);
    } else {
      if (c != ' ' && c != '\t' && c != '\n') bare += c;
      code.remove_prefix(1);
    }
  }
}

bool holds_any(std::string_view text, std::string_view pieces) {
  return any_entry(pieces, [text](std::string_view piece) { return text.find(piece) != kNowhere; });
}

bool calls_method(const Source& source, std::string_view calls) {
  if (source.language == Language::shell || source.language == Language::sql) return false;
  const std::string_view text = source.text;
  const auto is_mentioned = [&](std::string_view call) {
    return text.find(call.substr(0, call.find('('))) != kNowhere;
  };
  return any_entry(calls, is_mentioned) &&
         holds_any(CodeText{source.text, source.language == Language::python ? "#" : "//"}.bare, calls);
}

}  // namespace blastwall

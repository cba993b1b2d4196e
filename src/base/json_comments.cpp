#include "base/json_comments.hpp"

#include "base/text.hpp"

namespace blastwall {

std::size_t after_string(const std::string& text, std::size_t at) {
  for (++at; at < text.size() && text[at] != '"'; ++at) at += text[at] == '\\' ? 1 : 0;
  return std::min(at + 1, text.size());
}

std::size_t after_comment(const std::string& text, std::size_t at) {
  if (text.compare(at, 2, "//") == 0) return std::min(text.find_first_of("\r\n", at), text.size());
  const std::size_t end = text.compare(at, 2, "/*") == 0 ? text.find("*/", at + 2) : kNowhere;
  return end == kNowhere ? at : end + 2;
}

std::string without_comments(std::string text, bool also_trailing_commas) {
  std::size_t comma = kNowhere;
  for (std::size_t at = 0; at < text.size();) {
    const char letter = text[at];
    if (const std::size_t end = after_comment(text, at); end != at) {
      std::replace_if(text.data() + at, text.data() + end, [](char other) { return other != '\n'; }, ' ');
      at = end;
      continue;
    }
    if (text.compare(at, 2, "/*") == 0) break;  // It never ends, as the parser will say.
    if (also_trailing_commas && (letter == '}' || letter == ']') && comma != kNowhere) text[comma] = ' ';
    if (!contains(std::string_view{" \t\r\n"}, letter)) comma = letter == ',' ? at : kNowhere;
    at = letter == '"' ? after_string(text, at) : at + 1;
  }
  return text;
}

}  // namespace blastwall

// String literals, and the expressions inside formatted ones.

#include "inspect/python/quick/parser.hpp"

namespace blastwall::code::python::quick {

struct Parser::Quoting {
  explicit Quoting(std::string_view opening) {
    for (; opening.front() != '"' && opening.front() != '\''; opening.remove_prefix(1)) {
      is_raw |= opening.front() == 'r' || opening.front() == 'R';
      is_formatted |= opening.front() == 'f' || opening.front() == 'F';
      is_bytes |= opening.front() == 'b' || opening.front() == 'B';
    }
    quotes = opening;
  }

  std::string_view quotes;
  bool is_raw = false;
  bool is_formatted = false;
  bool is_bytes = false;
};

void Parser::strings() {
  const Mark start = mark();
  string();
  if (ahead() != kStringStart) return;
  while (ahead() == kStringStart) string();
  finish("concatenated_string", start);
}

void Parser::string() {
  const Mark start = mark();
  const Quoting quoting{text_ahead()};
  const int brackets = lexer_.brackets();
  std::uint32_t offset = lexer_.token().end;
  add(tag("string_start"), start, offset);
  while (true) {
    const std::uint32_t end = end_of_content(offset, quoting);
    if (end > offset) add(tag("string_content"), {entries_.size(), offset}, end);
    offset = end;
    if (text_[offset] != '{') break;
    offset = interpolation(offset, "interpolation", quoting);
  }
  const auto end = static_cast<std::uint32_t>(offset + quoting.quotes.size());
  add(tag("string_end"), {entries_.size(), offset}, end);
  add(tag("string"), start, end);
  lexer_.resume(end, brackets);
}

/// Where the closing quotes or an interpolation begin.
std::uint32_t Parser::end_of_content(std::uint32_t offset, const Quoting& quoting) const {
  const char quote = quoting.quotes.front();
  // The grammar may drop a raw string's escapes, or count them to the quotes, if no plain letter follows.
  bool is_after_escape = false;
  for (;; ++offset) {
    const char c = lexer_.at(offset);
    if (c == '\\') {
      const char next = lexer_.at(++offset);
      require(next != '\0' && next != 'N' && (!quoting.is_bytes || (next != 'u' && next != 'U')));
      require(!quoting.is_formatted || (next != '{' && next != '}'));
      is_after_escape = quoting.is_raw && (next == '\\' || next == quote || next == '\n');
      require(!is_after_escape || lexer_.at(offset + 1) != '\n');
      continue;
    }
    if (c == quote || (quoting.is_formatted && (c == '{' || c == '}'))) {
      require(!is_after_escape);
      if (c == quote ? text_.substr(offset).starts_with(quoting.quotes) : lexer_.at(offset + 1) != c) {
        require(c != '}');
        return offset;
      }
      if (c != quote) ++offset;
    }
    require(c != '\0' && (c != '\n' || quoting.quotes.size() > 1));
    is_after_escape = false;
  }
}

/// From its opening brace. Returns its end.
std::uint32_t Parser::interpolation(std::uint32_t offset, Tag kind, const Quoting& quoting) {
  const Nesting nesting{depth_};
  const Mark start{entries_.size(), offset};
  lexer_.resume(offset + 1, 1);
  require(!sees("lambda"));
  expression();
  label("expression");
  offset = lexer_.token().begin;
  if (lexer_.at(offset) == '=') ++offset;
  if (lexer_.at(offset) == '!') {
    require(std::string_view{"rsa"}.find(lexer_.at(offset + 1)) != std::string_view::npos);
    add(tag("type_conversion"), {entries_.size(), offset}, offset + 2);
    label("type_conversion");
    offset += 2;
  }
  if (const Mark specifier{entries_.size(), offset}; lexer_.at(offset) == ':') {
    require(lexer_.at(++offset) != '=');
    for (char c = lexer_.at(offset); c != '}'; c = lexer_.at(offset)) {
      require(c >= ' ' && c != '\\' && c != quoting.quotes.front());
      offset = c == '{' ? interpolation(offset, "format_expression", quoting) : offset + 1;
    }
    add(tag("format_specifier"), specifier, offset);
    label("format_specifier");
  }
  require(lexer_.at(offset) == '}' &&
          text_.substr(start.offset, offset - start.offset).find('\n') == std::string_view::npos);
  add(kind.value, start, offset + 1);
  return offset + 1;
}

}  // namespace blastwall::code::python::quick

#include "inspect/python/quick/lexer.hpp"

#include <algorithm>

#include "base/text.hpp"

namespace blastwall::code::python::quick {
namespace {

bool is_digit(char c) { return c >= '0' && c <= '9'; }
bool is_letter(char c) { return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || c == '_'; }

bool is_keyword(Symbol word) {
  switch (word) {
      // clang-format off
    case symbol("False"): case symbol("None"): case symbol("True"): case symbol("and"): case symbol("as"):
    case symbol("assert"): case symbol("async"): case symbol("await"): case symbol("break"):
    case symbol("class"): case symbol("continue"): case symbol("def"): case symbol("del"): case symbol("elif"):
    case symbol("else"): case symbol("except"): case symbol("finally"): case symbol("for"): case symbol("from"):
    case symbol("global"): case symbol("if"): case symbol("import"): case symbol("in"): case symbol("is"):
    case symbol("lambda"): case symbol("nonlocal"): case symbol("not"): case symbol("or"): case symbol("pass"):
    case symbol("raise"): case symbol("return"): case symbol("try"): case symbol("while"): case symbol("with"):
    case symbol("yield"):
      // clang-format on
      return true;
    default:
      return false;
  }
}

}  // namespace

void Lexer::advance() {
  std::uint32_t begin = token_.end;
  if (token_.symbol == kNewline) {
    begin = skip_to_statement(begin);
    if (begin == text_.size()) {
      token_ = {kEnd, begin, begin};
      return;
    }
  } else {
    previous_end_ = token_.end;
    begin = skip_blanks(begin);
  }
  const char first = at(begin);
  if (is_letter(first)) {
    token_ = read_word(begin);
  } else if (first == '\n' || begin == text_.size()) {
    token_ = {kNewline, begin, begin};
  } else if (first == '"' || first == '\'') {
    token_ = read_quotes(begin, begin);
  } else if (is_digit(first) || (first == '.' && is_digit(at(begin + 1)))) {
    token_ = read_number(begin);
  } else {
    token_ = read_operator(begin);
  }
}

void Lexer::resume(std::uint32_t offset, int brackets) {
  token_ = {kName, offset, offset};
  brackets_ = brackets;
  advance();
}

std::uint32_t Lexer::line_end(std::uint32_t offset) const {
  return static_cast<std::uint32_t>(std::min(text_.find('\n', offset), text_.size()));
}

std::uint32_t Lexer::skip_blanks(std::uint32_t offset) const {
  while (true) {
    const char c = at(offset);
    if (c == ' ' || c == '\t' || (c == '\n' && brackets_ > 0)) {
      ++offset;
    } else if (c == '#') {
      offset = line_end(offset);
    } else if (c == '\\' && at(offset + 1) == '\n') {
      for (offset += 2; at(offset) == ' ';) ++offset;
      require(at(offset) > ' ' && at(offset) != '#');
    } else {
      return offset;
    }
  }
}

std::uint32_t Lexer::skip_to_statement(std::uint32_t offset) {
  for (;; ++offset) {
    const std::uint32_t line = offset;
    while (at(offset) == ' ') ++offset;
    indentation_ = offset - line;
    if (at(offset) == '#') offset = line_end(offset);
    if (offset == text_.size()) indentation_ = 0;
    if (at(offset) != '\n') return offset;
  }
}

Token Lexer::read_word(std::uint32_t begin) const {
  std::uint32_t end = begin;
  while (is_letter(at(end)) || is_digit(at(end))) ++end;
  const std::string_view word = text_.substr(begin, end - begin);
  if (at(end) == '"' || at(end) == '\'') {
    require(word.size() <= 2 && is_one_of(lowercase(word), {"f", "r", "b", "u", "rb", "br", "rf", "fr"}));
    return read_quotes(begin, end);
  }
  const Symbol packed = word.size() <= sizeof(Symbol) ? symbol(word) : kName;
  return {is_keyword(packed) ? packed : kName, begin, end};
}

Token Lexer::read_quotes(std::uint32_t begin, std::uint32_t quote) const {
  const bool is_triple = at(quote + 1) == at(quote) && at(quote + 2) == at(quote);
  return {kStringStart, begin, quote + (is_triple ? 3 : 1)};
}

std::uint32_t Lexer::skip_digits(std::uint32_t offset) const {
  while (is_digit(at(offset))) offset += at(offset + 1) == '_' && is_digit(at(offset + 2)) ? 2 : 1;
  return offset;
}

Token Lexer::read_number(std::uint32_t begin) const {
  Token number{kInteger, begin, skip_digits(begin)};
  std::uint32_t& end = number.end;
  const char base = at(begin) == '0' ? at(begin + 1) : '\0';
  if (base == 'x' || base == 'o' || base == 'b') {
    const std::size_t radix = base == 'o' ? 8 : 2;
    const std::string_view digits =
        base == 'x' ? "0123456789abcdefABCDEF" : std::string_view{"01234567"}.substr(0, radix);
    end = static_cast<std::uint32_t>(std::min(text_.find_first_not_of(digits, begin + 2), text_.size()));
    require(end > begin + 2);
  } else {
    if (at(end) == '.') number = {kFloat, begin, skip_digits(end + 1)};
    if (at(end) == 'e' || at(end) == 'E') {
      const std::uint32_t digits = end + (at(end + 1) == '+' || at(end + 1) == '-' ? 2 : 1);
      require(is_digit(at(digits)));
      number = {kFloat, begin, skip_digits(digits)};
    }
    if (at(end) == 'j') ++end;
  }
  require(!is_letter(at(end)) && !is_digit(at(end)) && at(end) != '.');
  return number;
}

Token Lexer::read_operator(std::uint32_t begin) {
  const char first = at(begin);
  std::uint32_t end = begin + 1;
  switch (first) {
    case '(':
    case '[':
    case '{':
      ++brackets_;
      break;
    case ')':
    case ']':
    case '}':
      --brackets_;
      break;
    case '.':
      if (at(end) == '.' && at(end + 1) == '.') end += 2;
      break;
    case ',':
    case ';':
    case '~':
      break;
    default:
      require(std::string_view{"=:+-*/<>!%&|@"}.find(first) != std::string_view::npos);
      if (at(end) == first && (first == '*' || first == '/' || first == '<' || first == '>')) ++end;
      if (at(end) == '=' || (first == '-' && at(end) == '>')) ++end;
  }
  return {symbol(text_.substr(begin, end - begin)), begin, end};
}

}  // namespace blastwall::code::python::quick

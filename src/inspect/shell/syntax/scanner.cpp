// Tokens, blanks and error positions.

#include "inspect/shell/syntax/parser.hpp"

namespace blastwall::shell {

std::size_t Parser::past_continuations(std::size_t from) const {
  while (from + 1 < source_.size() && source_[from] == '\\' && source_[from + 1] == '\n') from += 2;
  return from;
}

std::size_t Parser::end_of_possible(std::string_view token) const {
  std::size_t position = at_;
  for (const char c : token) {
    position = past_continuations(position);
    if (position >= source_.size() || source_[position] != c) return kNowhere;
    ++position;
  }
  return position;
}

bool Parser::ends_word(std::size_t position) const {
  if (position >= source_.size()) return true;
  switch (source_[position]) {
    case ' ':
    case '\t':
    case '\n':
    case ';':
    case '&':
    case '|':
    case '(':
    case ')':
      return true;
    case '<':
    case '>':
      return !source_.substr(position + 1).starts_with('(');
    case '\r':
      return position + 1 == source_.size() || source_[position + 1] == '\n';
    default:
      return false;
  }
}

bool Parser::eat(std::string_view token) {
  const std::size_t end = end_of(token);
  if (end != kNowhere) at_ = end;
  return end != kNowhere;
}

bool Parser::eat_keyword(std::string_view keyword) {
  if (!at_keyword(keyword)) return false;
  at_ = end_of(keyword);
  skip_blanks();
  return true;
}

void Parser::expect(std::string_view token) {
  if (!eat(token)) reject_token(token);
}

void Parser::expect_keyword(std::string_view keyword) {
  if (!eat_keyword(keyword)) reject_token(keyword);
}

void Parser::skip_blanks() {
  at_ = past_continuations(at_);
  while (peek() == ' ' || peek() == '\t' || (peek() == '\r' && peek(1) == '\n'))
    at_ = past_continuations(at_ + 1);
  if (peek() == '#') at_ = std::min(source_.find('\n', at_), source_.size());
}

void Parser::skip_lines() {
  for (skip_blanks(); eat("\n"); skip_blanks()) read_documents();
}

/// Tells `((1 + 2))` from `((a); b)` as bash does: by what follows the inner parenthesis.
bool Parser::arithmetic_follows() {
  const std::size_t start = end_of("((");
  if (start == kNowhere) return false;
  std::size_t position = start;
  char quote = 0;
  for (int depth = 1; depth > 0 && position < source_.size(); ++position) {
    const char c = source_[position];
    if (c == '\\' && quote != '\'') {
      ++position;
    } else if (quote != 0) {
      if (c == quote) quote = 0;
    } else if (c == '\'' || c == '"' || c == '`') {
      quote = c;
    } else if (c == '(' || c == ')') {
      depth += c == '(' ? 1 : -1;
    }
  }
  budget_.work(position - start);
  return position < source_.size() && source_[position] == ')';
}

std::string_view Parser::keep(std::string text) {
  budget_.allocate(sizeof(std::string) + text.size());
  return arena_.texts.emplace_front(std::move(text));
}

void Parser::reject(std::string_view cause) const {
  const std::string_view before = source_.substr(0, at_);
  const auto line = std::ranges::count(before, '\n') + 1;
  const std::size_t column = before.size() - (before.rfind('\n') + 1) + 1;
  throw SyntaxError{concat("line ", std::to_string(line), ", column ", std::to_string(column), ": ", cause)};
}

void Parser::reject_token(std::string_view expected) const {
  std::size_t end = at_;
  while (!ends_word(end)) ++end;
  const std::string_view token = source_.substr(at_, std::max<std::size_t>(end - at_, 1));
  // Any other word could be a secret.
  const bool is_syntax = has_entry("; & | ( ) < > { } ! ]] if then elif else fi do done in case esac", token);
  std::string found = is_syntax ? concat("`", token, "`") : "word";
  if (peek() == '\n') found = at_end() ? "end of input" : "end of line";
  reject(expected.empty() ? concat("unexpected ", found)
                          : concat("unexpected ", found, ", expected `", expected, "`"));
}

}  // namespace blastwall::shell

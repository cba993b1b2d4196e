// Quotes, comments and the ends of statements, which is where the dialects differ.

#include "inspect/shell/words.hpp"
#include "inspect/sql/tokens.hpp"

namespace blastwall::sql {
namespace {

using Kind = Token::Kind;
using shell::has;
using shell::is_digit;

constexpr std::size_t kLongestDelimiter = 16;

bool is_blank(char c) { return c == ' ' || (c >= '\t' && c <= '\r'); }

bool is_in_name(char c) {
  return shell::is_letter(c) || is_digit(c) || c == '_' || c == kUnknownPart ||
         static_cast<unsigned char>(c) >= 0x80;
}

}  // namespace

std::size_t dollar_quote_length(std::string_view text) {
  if (text.size() < 2 || text[0] != '$' || is_digit(text[1])) return 0;
  const auto end =
      static_cast<std::size_t>(std::ranges::find_if_not(text.substr(1), is_in_name) - text.begin());
  return text.substr(end).starts_with('$') ? end + 1 : 0;
}

Tokens Tokenizer::next_statement() {
  skip_copied_rows();
  tokens_.clear();
  while (at_ < text_.size()) {
    const std::size_t start = at_;
    budget_.work(sizeof(Token));
    if (skip_blank()) continue;
    if (skip_separator()) {
      if (tokens_.empty()) continue;
      break;
    }
    if (at_command()) {
      if (!tokens_.empty()) break;
      read_command();
      tokens_.push_back(
          {Kind::command, false, static_cast<std::uint32_t>(start), 0, text_.substr(start, at_ - start)});
      break;
    }
    if (tokens_.size() == tokens_.capacity()) budget_.allocate(tokens_.size() * sizeof(Token));
    Token token{.offset = static_cast<std::uint32_t>(start)};
    token.kind = read_token(token);
    token.text = text_.substr(start, at_ - start);
    tokens_.push_back(token);
  }
  pair_brackets();
  return Tokens{tokens_};
}

bool Tokenizer::starts_line() const {
  const std::size_t before = at_ == 0 ? kNowhere : text_.find_last_not_of(" \t", at_ - 1);
  return before == kNowhere || text_[before] == '\n';
}

bool Tokenizer::skip_blank() {
  const bool is_mysql = dialect_ == SqlDialect::mysql;
  if (is_blank(peek())) {
    while (at_ < text_.size() && is_blank(peek())) ++at_;
  } else if (at_ == 0 && without_bom(text_).size() < text_.size()) {
    at_ = text_.size() - without_bom(text_).size();
  } else if ((rest().starts_with("--") && (!is_mysql || is_blank(peek(2)))) || (is_mysql && peek() == '#')) {
    const std::string_view enders = dialect_ == SqlDialect::postgresql ? "\r\n" : "\n";
    at_ = std::min(text_.find_first_of(enders, at_), text_.size());
  } else if (is_mysql && (rest().starts_with("/*!") || rest().starts_with("/*M!"))) {
    at_ = std::min(text_.find_first_not_of("0123456789", text_.find('!', at_) + 1), text_.size());
    in_executable_comment_ = true;
  } else if (in_executable_comment_ && rest().starts_with("*/")) {
    at_ += 2;
    in_executable_comment_ = false;
  } else if (rest().starts_with("/*")) {
    skip_block_comment();
  } else {
    return false;
  }
  return true;
}

void Tokenizer::skip_block_comment() {
  const bool nests = dialect_ == SqlDialect::postgresql || dialect_ == SqlDialect::tsql;
  const std::size_t start = at_;
  at_ += 2;
  for (std::size_t depth = 1; depth > 0;) {
    if (at_ >= text_.size()) {
      if (dialect_ != SqlDialect::sqlite) note_error(start, "a comment");
      return;
    }
    const bool closes = rest().starts_with("*/");
    const bool opens = nests && rest().starts_with("/*");
    if (closes) --depth;
    if (opens) ++depth;
    at_ += closes || opens ? 2 : 1;
  }
}

bool Tokenizer::skip_separator() {
  if (!delimiter_.empty() && rest().starts_with(delimiter_)) {
    at_ += delimiter_.size();
  } else if (peek() == ';') {
    ++at_;
  } else if (peek() == '\\' && has("G;", peek(1)) && (dialect_ == SqlDialect::mysql || peek(1) == ';')) {
    at_ += 2;
  } else if (rest().starts_with("GO") && starts_line() &&
             text_.find_first_not_of(" \t\r0123456789", at_ + 2) >= line_end() && is_blank(peek(2))) {
    at_ = line_end();
  } else if (tokens_.empty() && rest().starts_with("DELIMITER ")) {
    const std::string_view word = trim(rest().substr(std::size("DELIMITER"), kLongestDelimiter));
    delimiter_ = word.substr(0, word.find_first_of(" \t\r\n"));
    at_ += std::size("DELIMITER");
  } else {
    return false;
  }
  return true;
}

/// The lines between `COPY ... FROM STDIN;` and `\.` are data.
void Tokenizer::skip_copied_rows() {
  const Tokens last{tokens_};
  if (!last[0].is("COPY") || !last[last.find("FROM") + 1].is("STDIN")) return;
  if (!trim(text_.substr(at_, line_end() - at_)).empty()) return;
  const std::size_t end = text_.find("\n\\.", at_);
  budget_.work(std::min(end, text_.size()) - at_);
  if (end != kNowhere) at_ = end + 3;
}

bool Tokenizer::at_command() const {
  if (peek() == '\\') return tokens_.empty() || tokens_.back().end() < at_ || has("G!", peek(1));
  if (rest().starts_with("!!") || rest().starts_with(":!!")) return tokens_.empty() || starts_line();
  if (!tokens_.empty()) return false;
  if (has(".:", peek())) return shell::is_letter(peek(1));
  const auto is_next = [this](std::string_view word) { return rest().starts_with(word); };
  return std::ranges::any_of(std::initializer_list<std::string_view>{"SYSTEM ", "SOURCE ", "TEE ", "PAGER "},
                             is_next);
}

void Tokenizer::read_command() {
  const std::string_view line = text_.substr(at_, line_end() - at_);
  budget_.work(line.size());
  std::size_t end = line.size();
  if (line.starts_with("\\\\")) {
    end = 2;  // SQL follows.
  } else if (line.starts_with('\\') && !line.starts_with("\\!") && !line.starts_with("\\COPY")) {
    end = line.find(" \\");
    // MySQL's commands may end as a statement does.
    if (dialect_ == SqlDialect::mysql) end = std::min(end, line.find(';'));
  } else if (line.starts_with("SOURCE") || line.starts_with("TEE")) {
    end = line.find(';');
  }
  at_ += std::min(end, line.size());
}

Token::Kind Tokenizer::read_token(Token& token) {
  const bool is_mysql = dialect_ == SqlDialect::mysql;
  const bool is_postgresql = dialect_ == SqlDialect::postgresql;
  const bool has_prefix = peek(1) == '\'' && (has("NXB", peek()) || (is_postgresql && peek() == 'E'));
  const char c = peek(has_prefix ? 1 : 0);
  if (c == '\'' || (c == '"' && is_mysql)) {
    token.has_escapes = is_mysql || peek() == 'E';
    if (has_prefix) ++at_;
    read_quoted(c, token.has_escapes);
    return Kind::string;
  }
  if (c == '"' || (c == '`' && (is_mysql || dialect_ == SqlDialect::sqlite)) ||
      (c == '[' && !is_mysql && !is_postgresql)) {
    read_quoted(c == '[' ? ']' : c, false);
    return Kind::name;
  }
  if (const std::size_t tag = is_postgresql ? dollar_quote_length(rest()) : 0; tag > 0) {
    const std::size_t end = text_.find(rest().substr(0, tag), at_ + tag);
    if (end == kNowhere) note_error(at_, "a quote");
    at_ = end == kNowhere ? text_.size() : end + tag;
    return Kind::string;
  }
  return read_unquoted();
}

Token::Kind Tokenizer::read_unquoted() {
  const char c = peek();
  if (is_digit(c)) {
    // A keyword may follow with no blank: `1DROP`.
    const bool is_hex = rest().starts_with("0X");
    at_ =
        std::min(text_.find_first_not_of(is_hex ? "0123456789ABCDEF" : "0123456789.", at_ + (is_hex ? 2 : 0)),
                 text_.size());
    return Kind::number;
  }
  const bool marks_name = c == '@' || (c == '#' && dialect_ == SqlDialect::tsql);
  if (is_in_name(c) || c == '$' || (marks_name && (is_in_name(peek(1)) || peek(1) == c))) {
    while (marks_name && peek() == c) ++at_;
    read_word();
    return Kind::word;
  }
  at_ += has_entry("<> != <= >= == || := :: += */ &&", rest().substr(0, 2)) ? 2 : 1;
  return Kind::symbol;
}

void Tokenizer::read_quoted(char closer, bool has_escapes) {
  const std::size_t start = at_++;
  const bool doubles = closer != ']' || dialect_ == SqlDialect::tsql;
  while (at_ < text_.size()) {
    const char c = text_[at_++];
    if (c == closer && (!doubles || peek() != closer)) return;
    if (c == closer || (c == '\\' && has_escapes)) ++at_;
  }
  at_ = text_.size();
  note_error(start, "a quote");
}

void Tokenizer::read_word() {
  while (is_in_name(peek()) || peek() == '$') {
    ++at_;
    if (!delimiter_.empty() && rest().starts_with(delimiter_)) break;
  }
}

void Tokenizer::pair_brackets() {
  std::vector<std::size_t> open;
  const auto is_open = [&](std::string_view opener) {
    return !open.empty() && tokens_[open.back()].is(opener);
  };
  for (std::size_t i = 0; i < tokens_.size(); ++i) {
    const Token& token = tokens_[i];
    const bool closes_bracket = token.is(")") || token.is("]");
    while (closes_bracket && is_open("CASE")) open.pop_back();
    if (token.is("(") || token.is("[") || token.is("CASE")) {
      open.push_back(i);
    } else if (closes_bracket ? is_open(token.is(")") ? "(" : "[") : token.is("END") && is_open("CASE")) {
      tokens_[open.back()].reach = static_cast<std::uint32_t>(i - open.back());
      open.pop_back();
    } else if (closes_bracket) {
      note_error(token.offset, "a bracket");
    }
  }
  while (is_open("CASE")) open.pop_back();
  if (!open.empty()) note_error(tokens_[open.back()].offset, "a bracket");
}

void Tokenizer::note_error(std::size_t offset, std::string_view what) {
  if (error_) return;
  const auto line = std::ranges::count(text_.substr(0, offset), '\n') + 1;
  error_ = concat("line ", std::to_string(line), ": ", what, " has no partner");
}

}  // namespace blastwall::sql

#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/text.hpp"
#include "inspect/budget.hpp"
#include "inspect/effects.hpp"

namespace blastwall::sql {

struct Token {
  enum class Kind : char {
    none,    ///< What lies beyond the ends of a run of tokens.
    word,    ///< A keyword, a bare name or a variable. It may hold kUnknownPart.
    name,    ///< In quotes.
    string,  ///< With its quotes and prefix.
    number,
    symbol,
    command,  ///< A line for the client, such as `\copy` or `.read`.
  };

  Kind kind = Kind::none;
  bool has_escapes = false;  ///< Backslashes in it escape.
  std::uint32_t offset = 0;
  std::uint32_t reach = 0;  ///< For `(`, `[` and CASE: how many tokens on its partner is.
  std::string_view text;    ///< In upper case.

  /// Whether it is this keyword or symbol.
  bool is(std::string_view spelling) const { return text == spelling; }
  /// Whether it is in a list separated by spaces.
  bool is_any(std::string_view list) const;
  bool is_name() const { return kind == Kind::word || kind == Kind::name; }
  bool is_known() const { return text.find(kUnknownPart) == kNowhere; }
  std::size_t end() const { return offset + text.size(); }
};

/// A run of tokens that can be indexed past its ends.
class Tokens {
 public:
  Tokens() = default;
  explicit Tokens(std::span<const Token> tokens) : tokens_{tokens} {}

  const Token& operator[](std::size_t index) const { return index < size() ? tokens_[index] : kNone; }
  const Token& back() const { return (*this)[size() - 1]; }
  std::size_t size() const { return tokens_.size(); }
  bool empty() const { return tokens_.empty(); }
  Tokens from(std::size_t index) const { return Tokens{tokens_.subspan(std::min(index, size()))}; }
  Tokens first(std::size_t count) const { return Tokens{tokens_.first(std::min(count, size()))}; }
  /// The index after a token, or after the whole of the brackets that it opens.
  std::size_t after(std::size_t index) const { return index + (*this)[index].reach + 1; }
  /// What the brackets that open here hold.
  Tokens inside(std::size_t index) const { return first(after(index) - 1).from(index + 1); }
  /// The first of these keywords or symbols outside brackets, or size().
  std::size_t find(std::string_view list) const;
  bool has(std::string_view list) const { return find(list) < size(); }
  /// The runs between these keywords or symbols, outside brackets.
  std::vector<Tokens> split(std::string_view list) const;
  /// Without the leading tokens that are in the list.
  Tokens without(std::string_view list) const;
  Place place() const;

 private:
  static constexpr Token kNone{
      .kind = Token::Kind::none, .has_escapes = false, .offset = 0, .reach = 0, .text = ""};
  std::span<const Token> tokens_;
};

/// Cuts text into tokens as one dialect does, a statement at a time.
class Tokenizer {
 public:
  /// `upper` is the code in upper case, and `dialect` is not `any`.
  Tokenizer(std::string_view upper, SqlDialect dialect, Budget& budget)
      : text_{upper}, dialect_{dialect}, budget_{budget} {}

  /// The tokens up to the next `;`, GO or client's command, valid until the next call. Empty at the end.
  Tokens next_statement();
  /// The first quote, comment or bracket that was left open so far, with its line.
  const std::optional<std::string>& error() const { return error_; }

 private:
  char peek(std::size_t ahead = 0) const { return at_ + ahead < text_.size() ? text_[at_ + ahead] : '\n'; }
  std::string_view rest() const { return text_.substr(at_); }
  std::size_t line_end() const { return std::min(text_.find('\n', at_), text_.size()); }
  bool starts_line() const;
  bool skip_blank();
  void skip_block_comment();
  bool skip_separator();
  void skip_copied_rows();
  bool at_command() const;
  Token::Kind read_token(Token& token);
  Token::Kind read_unquoted();
  void read_command();
  void read_quoted(char closer, bool has_escapes);
  void read_word();
  void pair_brackets();
  void note_error(std::size_t offset, std::string_view what);

  std::string_view text_;
  SqlDialect dialect_;
  Budget& budget_;
  std::size_t at_ = 0;
  std::vector<Token> tokens_;
  std::string_view delimiter_;  ///< Set by MySQL's DELIMITER.
  bool in_executable_comment_ = false;
  std::optional<std::string> error_;
};

/// The length of the `$tag$` that text starts with, or 0.
[[nodiscard]] std::size_t dollar_quote_length(std::string_view text);
/// What a string or a quoted name stands for, or a word as it was written.
[[nodiscard]] std::string value_of(const Token& token, std::string_view code);

}  // namespace blastwall::sql

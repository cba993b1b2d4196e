#pragma once

#include <cstdint>
#include <exception>
#include <string_view>

namespace blastwall::code::python::quick {

/// The code is left to tree-sitter.
struct Unusual : std::exception {};

inline void require(bool is_usual) {
  if (!is_usual) throw Unusual{};
}

/// The bytes of a keyword or an operator. Unlike with a hash, no name can be made to pass for one.
using Symbol = std::uint64_t;

[[nodiscard]] constexpr Symbol symbol(std::string_view text) {
  Symbol packed = 0;
  for (const char c : text) packed = (packed << 8U) | static_cast<unsigned char>(c);
  return packed;
}

struct Spelt {
  consteval Spelt(const char* text) : value{symbol(text)} {}
  Symbol value;
};

inline constexpr Symbol kEnd = 0;
inline constexpr Symbol kName = 1;
inline constexpr Symbol kInteger = 2;
inline constexpr Symbol kFloat = 3;
inline constexpr Symbol kStringStart = 4;  ///< The prefix and the opening quotes. The parser reads the rest.
inline constexpr Symbol kNewline = 5;

struct Token {
  Symbol symbol = kNewline;
  std::uint32_t begin = 0;
  std::uint32_t end = 0;
};

/// Reads one token ahead. Outside strings and comments it knows only ASCII, and only spaces as indentation.
class Lexer {
 public:
  explicit Lexer(std::string_view text) : text_{text} { advance(); }

  const Token& token() const { return token_; }
  std::uint32_t previous_end() const { return previous_end_; }
  /// That of the logical line that the token is in.
  std::uint32_t indentation() const { return indentation_; }
  int brackets() const { return brackets_; }
  char at(std::size_t offset) const { return offset < text_.size() ? text_[offset] : '\0'; }

  void advance();
  /// Goes on from a place that the parser has read up to.
  void resume(std::uint32_t offset, int brackets);

 private:
  std::uint32_t skip_blanks(std::uint32_t offset) const;
  std::uint32_t line_end(std::uint32_t offset) const;
  std::uint32_t skip_to_statement(std::uint32_t offset);
  std::uint32_t skip_digits(std::uint32_t offset) const;
  Token read_word(std::uint32_t begin) const;
  Token read_number(std::uint32_t begin) const;
  Token read_quotes(std::uint32_t begin, std::uint32_t quote) const;
  Token read_operator(std::uint32_t begin);

  std::string_view text_;
  Token token_;
  std::uint32_t previous_end_ = 0;
  std::uint32_t indentation_ = 0;
  int brackets_ = 0;
};

}  // namespace blastwall::code::python::quick

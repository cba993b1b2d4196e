#pragma once

#include <optional>

#include "inspect/shell/syntax/tree.hpp"
#include "inspect/shell/words.hpp"

namespace blastwall::shell {

/// Recursive descent without a separate lexer, because what a character means in bash depends on the grammar.
/// Nothing nested is ever parsed twice.
class Parser {
 public:
  Parser(std::string_view source, Arena& arena, Budget& budget)
      : source_{source}, arena_{arena}, budget_{budget} {}

  void parse_script(List& commands);

 private:
  struct PendingDocument {
    std::string delimiter;
    bool expands = false;
    bool strips_tabs = false;
    Parts* body = nullptr;
  };

  /// How to read text that is not a bare word.
  struct Enclosure {
    std::string_view closers;
    char opener = 0;  ///< Nests with the first closer.
    bool quoted = false;
    bool has_quotes = true;  ///< Whether quotation marks inside it pair up.
  };

  // scanner.cpp
  bool at_end() const { return at_ >= source_.size(); }
  char peek(std::size_t ahead = 0) const {
    return at_ + ahead < source_.size() ? source_[at_ + ahead] : '\n';
  }
  std::string_view rest() const { return source_.substr(at_); }
  std::string_view since(std::size_t start) const { return source_.substr(start, at_ - start); }
  std::size_t past_continuations(std::size_t from) const;
  std::size_t end_of(std::string_view token) const {
    const bool differs =
        !token.empty() && at_ < source_.size() && source_[at_] != token.front() && source_[at_] != '\\';
    return differs ? kNowhere : end_of_possible(token);
  }
  std::size_t end_of_possible(std::string_view token) const;
  bool ends_word(std::size_t position) const;
  bool at(std::string_view token) const { return end_of(token) != kNowhere; }
  bool at_keyword(std::string_view keyword) const {
    const std::size_t end = end_of(keyword);
    return end != kNowhere && ends_word(past_continuations(end));
  }
  bool eat(std::string_view token);
  bool eat_keyword(std::string_view keyword);
  void expect(std::string_view token);
  void expect_keyword(std::string_view keyword);
  void skip_blanks();
  void skip_lines();
  bool arithmetic_follows();
  std::string_view keep(std::string text);
  [[noreturn]] void reject(std::string_view cause) const;
  [[noreturn]] void reject_token(std::string_view expected = "") const;

  // commands.cpp
  void parse_list(List& list);
  List parse_body();
  bool at_list_end() const;
  void parse_chain(List& list);
  Pipeline parse_pipeline();
  Command parse_command();
  Command parse_simple();
  void parse_argument(Command& command);
  std::optional<Assignment> parse_assignment(Parts& otherwise, bool starts_command);
  std::vector<Parts> parse_array();
  Command parse_function(std::string_view name);
  Command parse_coprocess();

  // compounds.cpp
  std::optional<Command> parse_compound();
  void parse_group(Command& command);
  void parse_if(Command& command);
  void parse_while(Command& command);
  void parse_for(Command& command);
  void parse_for_words(Command& command);
  void parse_case(Command& command);
  void parse_test(Command& command);
  void parse_test_expression(Command& command);
  void parse_test_term(Command& command);
  Parts parse_test_operand();

  // redirections.cpp
  bool parse_redirection(Command& command);
  const Parts* announce_document(std::string_view delimiter, bool strips_tabs);
  void read_documents();
  std::string_view read_document_text(const PendingDocument& document);
  std::string_view read_document_line(bool joins_lines);

  // parts.cpp
  Parts parse_word();
  void read_word(Parts& parts);
  void read_regex(Parts& parts);
  void read_enclosed(Parts& parts, const Enclosure& enclosure);
  void read_expanding_text(std::string_view text, Parts& parts);
  bool read_special(Parts& parts, const Enclosure& enclosure);
  void read_backslash(Parts& parts, const Enclosure& enclosure);
  std::string_view read_single_quotes(bool has_escapes);
  void read_double_quotes(Parts& parts);
  void read_dollar(Parts& parts, const Enclosure& enclosure);
  void read_braced_parameter(Parts& parts, bool quoted);
  std::string_view read_parameter_name(bool braced);
  void read_substitution(Parts& parts, Part::Kind kind, bool quoted);
  void read_backticks(Parts& parts, const Enclosure& enclosure);
  void read_opaque(Parts& parts, const Enclosure& enclosure);
  void read_arithmetic(Parts& parts);
  void add(Parts& parts, const Part& part);
  void add_text(Parts& parts, std::string_view text, bool quoted);
  Expansion& add_expansion(Parts& parts, Part::Kind kind, bool quoted, std::string_view name = "");

  std::string_view source_;
  Arena& arena_;
  Budget& budget_;
  std::size_t at_ = 0;
  std::vector<PendingDocument> pending_;
  bool in_substitution_ = false;
};

}  // namespace blastwall::shell

#pragma once

#include <vector>

#include "inspect/shell/eval/evaluator.hpp"

namespace blastwall::shell {

/// Turns words of the syntax tree into the words that a program gets, and runs their substitutions.
class Expander {
 public:
  enum class Use {
    value,
    presence,  ///< Only tested for being empty, which reveals nothing of a variable.
  };

  /// Appends the fields of a command's word: after brace expansion and splitting.
  static void fields(Evaluator& shell, const Parts& word, std::vector<Word>& into, Use use = Use::value);
  /// One word, unsplit, with the wildcards that weren't quoted.
  static Word pattern(Evaluator& shell, const Parts& word, Use use = Use::value);
  /// The value of an assignment or a here-string.
  static Word value(Evaluator& shell, const Parts& word);

 private:
  enum class Mode { fields, pattern, value };
  using Items = std::optional<std::vector<Word>>;  ///< Nothing for a value that comes from outside.

  Expander(Evaluator& shell, Mode mode, Use use, std::vector<Word>& into)
      : shell_{shell}, mode_{mode}, use_{use}, fields_{into} {}

  // expander.cpp
  void add_parts(const Parts& parts, bool is_operand);
  void add_part(const Part& part);
  void add_bare_text(std::string_view text, bool starts_word, bool ends_name);
  Word home_of(std::string_view user);
  void add(const Word& word);
  void add_result(const Word& word, bool quoted);
  void end_field();

  // parameters.cpp
  void add_parameter(const Part& part);
  void add_items(const std::vector<Word>& items, bool separately, bool quoted);
  bool add_default(const Part& part, const Items& items);
  std::string resolve_name(const Part& part);
  Items look_up(std::string_view name, const std::optional<std::string>& subscript);
  void apply(const Expansion& expansion, std::string_view name, bool is_list, std::vector<Word>& items);

  Evaluator& shell_;
  Mode mode_;
  Use use_;
  std::vector<Word>& fields_;
  Word field_;
  bool started_ = false;
  bool maybe_empty_ = false;  ///< The field so far is a variable that a skipped branch left empty.
  std::size_t expanded_bytes_ = 0;
};

}  // namespace blastwall::shell

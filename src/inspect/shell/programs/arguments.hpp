#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "inspect/shell/programs/programs.hpp"

namespace blastwall::shell {

/// A program's options that take a value, in lists separated by spaces. Any other option takes none.
struct Syntax {
  WordList values;             ///< The value is not a path.
  WordList reads;              ///< The value is a file that is read.
  WordList writes;             ///< The value is a file that is written.
  WordList attached;           ///< The value is optional, so never a word of its own: `-i.bak`.
  WordList pairs;              ///< A name comes before the value: `--arg name value`.
  WordList last;               ///< These end the options: `python -m`.
  bool options_first = false;  ///< The first operand ends the options, as for a wrapper.
  bool clusters = true;        ///< `-ab` means `-a -b`.
};

/// A command line, sorted into options and operands.
class Arguments {
 public:
  Arguments(Words args, const Syntax& syntax);
  /// Also records the files that the options name.
  Arguments(const Invocation& call, const Syntax& syntax);

  Words operands(std::size_t skip = 0) const;
  bool has(WordList names) const;
  /// The value of the last of these options, or null.
  const Word* value(WordList names) const;
  std::vector<Word> values(WordList names) const;
  bool asks_for_help() const { return has("--help --version"); }

 private:
  struct Option {
    std::string name;
    Word value;
  };

  /// Takes the option at the front of `rest`, with its value.
  void take_option(Words& rest, const Syntax& syntax);

  std::vector<Option> options_;
  std::vector<Word> operands_;
};

/// Touches each path, except `-`, which means a standard stream.
void touch_all(Evaluator& shell, Words paths, Access access, bool recursive = false);

}  // namespace blastwall::shell

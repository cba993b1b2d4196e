#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "inspect/budget.hpp"

namespace blastwall::shell {

struct ScriptToken {
  enum class Kind : char {
    symbol,
    word,     ///< With its sigil, and with the `.` or `::` between its parts.
    string,   ///< `text` is its value, with kUnknownPart for what is interpolated.
    command,  ///< The same, in backquotes, qx() or %x().
  };

  Kind kind = Kind::symbol;
  std::string text;
};

/// Cuts a program of awk, Perl, Ruby or PHP into tokens, well enough to tell its calls from its strings.
/// Comments and regular expressions are dropped.
[[nodiscard]] std::vector<ScriptToken> script_tokens(std::string_view language, std::string_view code,
                                                     Budget& budget);

}  // namespace blastwall::shell

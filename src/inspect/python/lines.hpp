#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "inspect/effects.hpp"

namespace blastwall::code::python {

/// Python made ready for the grammar.
struct Prepared {
  std::string readable;            ///< As long as the code, with each offset unchanged.
  std::vector<RunsCode> commands;  ///< A notebook's `!command` lines and `%%bash` or `%%sql` cell.
};

/// Takes out the lines that only a notebook runs, and long runs of comment lines, over which the grammar
/// takes quadratic time. With `joins_lines`, also the line breaks between brackets: the grammar rejects some
/// that are followed by a dedent.
[[nodiscard]] Prepared prepare(std::string_view code, bool joins_lines);

/// Whether a `coding:` comment names an encoding in which ASCII may stand for other characters.
[[nodiscard]] bool declares_opaque_encoding(std::string_view code);

}  // namespace blastwall::code::python

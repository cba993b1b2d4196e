#pragma once

#include "inspect/code/tree.hpp"

namespace blastwall::code::python {

/// The tree that tree-sitter would build, in a twentieth of its time, for code that is valid and plainly
/// written. For any other there is none, and tree-sitter reads it. Throws LimitPassed.
[[nodiscard]] std::optional<Tree> parse_quickly(std::string_view code, std::string_view readable,
                                                Budget& budget);

}  // namespace blastwall::code::python

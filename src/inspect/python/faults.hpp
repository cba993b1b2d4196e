#pragma once

#include <string_view>

#include "inspect/code/tree.hpp"

namespace blastwall::code::python {

/// A node that the grammar accepts but Python 3 doesn't, or none: an empty block, a statement that is
/// indented unlike its neighbours, or Python 2's `print x` or `exec x`. `text` is what the parser read.
[[nodiscard]] Node first_fault_in(const Tree& tree, std::string_view text);

}  // namespace blastwall::code::python

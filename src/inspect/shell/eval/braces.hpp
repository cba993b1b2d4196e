#pragma once

#include <vector>

#include "inspect/shell/syntax/tree.hpp"

namespace blastwall::shell {

[[nodiscard]] bool may_have_braces(const Parts& word);
/// Expands `{a,b}` and `{1..3}`. A group that would make too many words becomes an unknown part.
[[nodiscard]] std::vector<Parts> expand_braces(const Parts& word, Arena& arena, Budget& budget);

}  // namespace blastwall::shell

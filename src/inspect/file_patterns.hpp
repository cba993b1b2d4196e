#pragma once

#include <string_view>

#include "inspect/budget.hpp"

namespace blastwall {

/// The other paths that a search tool's glob library may make of a pattern: braces are expanded, and a name
/// that is spelt with escapes or one-letter classes is spelt plainly. Throws LimitPassed.
[[nodiscard]] Strings other_readings(std::string_view pattern, Budget& budget);

}  // namespace blastwall

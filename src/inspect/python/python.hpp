#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "inspect/budget.hpp"
#include "inspect/effects.hpp"

namespace blastwall {

/// Adds what Python code could do to `effects`. If the code doesn't parse, returns the error with its line,
/// and still adds what can be made out. Throws LimitPassed.
[[nodiscard]] std::optional<std::string> inspect_python(std::string_view code,
                                                        const Surroundings& surroundings, Budget& budget,
                                                        Effects& effects);

}  // namespace blastwall

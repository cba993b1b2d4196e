#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "inspect/budget.hpp"
#include "inspect/effects.hpp"

namespace blastwall {

/// Adds what a bash script could do to `effects`. If it doesn't parse, or a script that it hands to a shell
/// doesn't, returns the error with its line, and still adds what comes before. Throws LimitPassed.
[[nodiscard]] std::optional<std::string> inspect_shell(std::string_view script,
                                                       const Surroundings& surroundings, Budget& budget,
                                                       Effects& effects);

/// The same for a program started with exactly these arguments. Places count in the words joined by spaces.
[[nodiscard]] std::optional<std::string> inspect_argv(std::span<const Word> argv,
                                                      const Surroundings& surroundings, Budget& budget,
                                                      Effects& effects);

}  // namespace blastwall

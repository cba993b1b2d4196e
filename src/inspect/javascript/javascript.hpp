#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "inspect/budget.hpp"
#include "inspect/effects.hpp"

namespace blastwall {

/// Adds what JavaScript or TypeScript, with or without JSX, could do to `effects`. If the code doesn't parse,
/// returns the error with its line, and still adds what can be made out. Throws LimitPassed.
[[nodiscard]] std::optional<std::string> inspect_javascript(std::string_view code, Language language,
                                                            const Surroundings& surroundings, Budget& budget,
                                                            Effects& effects);

}  // namespace blastwall

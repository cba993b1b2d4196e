#pragma once

#include <span>
#include <string>
#include <string_view>

#include "base/error.hpp"
#include "inspect/effects.hpp"

namespace blastwall {

/// What a bash script could do. Fails if it doesn't parse or passes a limit in base/limits.hpp.
[[nodiscard]] Result<Effects> inspect_shell(std::string_view script, const Surroundings& surroundings);

/// What a program started with exactly these arguments could do.
[[nodiscard]] Result<Effects> inspect_argv(std::span<const std::string> argv,
                                           const Surroundings& surroundings);

}  // namespace blastwall

#pragma once

#include "policy/settings.hpp"

namespace blastwall {

/// Whether this process runs in a sandbox. A program there can unset the variable, so no protection rests on
/// it.
[[nodiscard]] inline bool is_inside_sandbox() { return !variable("BLASTWALL_INSIDE").empty(); }

}  // namespace blastwall

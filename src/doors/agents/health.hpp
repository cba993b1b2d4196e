#pragma once

#include <vector>

#include "runtime/runtime.hpp"

namespace blastwall::agents {

/// A line for each hook that is installed for the user or the current folder, from really running it.
[[nodiscard]] std::vector<Capability> examine_hooks();

}  // namespace blastwall::agents

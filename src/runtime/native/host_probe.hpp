#pragma once

#include <vector>

#include "runtime/runtime.hpp"

namespace blastwall::native {

/// Tries each kernel feature that the wall uses, and runs a command behind the wall.
[[nodiscard]] std::vector<Capability> probe_host(const Policy& policy, const Trial& trial);

}  // namespace blastwall::native

#pragma once

#include <vector>

#include "runtime/runtime.hpp"

namespace blastwall::native {

/// Tries each kernel feature that the wall uses.
[[nodiscard]] std::vector<Capability> probe_host(const Policy& policy, bool has_namespaces);

}  // namespace blastwall::native

#pragma once

#include <string>

#include "policy/policy.hpp"

namespace blastwall {

/// Resolves an absolute path, and records the links on the way in the policy's aliases.
[[nodiscard]] std::string resolve_with_aliases(const std::string& path, Policy& policy);

/// Makes the system folders readable, and the toolchains that `search_path` (a PATH) leads to, and finds
/// their caches.
/// The policy's write roots must be complete: nothing that a sandbox could have written is followed.
void add_system_roots(const std::string& search_path, Policy& policy);

}  // namespace blastwall

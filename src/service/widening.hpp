#pragma once

#include "policy/policy.hpp"
#include "service/caller.hpp"

// Each compares a requested policy with the server's own for the same workspace and tenant.
namespace blastwall::service {

/// What not even the operator's token may change: the wall, and where the service's variables go.
[[nodiscard]] Result<> require_same_footing(const Policy& policy, const Policy& own);
/// A tenant's request gains nothing. A setting that isn't known to be a narrowing must stay as it is.
[[nodiscard]] Result<> require_no_wider(const Policy& policy, const Policy& own);

}  // namespace blastwall::service

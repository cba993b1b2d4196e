#pragma once

#include "base/json.hpp"
#include "policy/policy.hpp"

// How the policies that release 0.1.0 stored differ from today's.
namespace blastwall {

/// What that release made of the same options. Options that it lacked stay in, so none of its policies is
/// equal.
[[nodiscard]] Json as_first_released(Policy policy);

/// Its `coding` tier listed PyPI even with the network off, where allowing any host would now open PyPI too.
void drop_dormant_hosts(Policy& policy);

}  // namespace blastwall

#pragma once

#include "policy/policy.hpp"

namespace blastwall {

/// Sets the tools, caps, actions, hosts and roots that the policy's tier gives.
/// Its tier, workspace, home and scratch folder must be set.
void apply_tier(Policy& policy);

}  // namespace blastwall

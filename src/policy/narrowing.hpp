#pragma once

#include "base/error.hpp"
#include "policy/policy_file.hpp"

namespace blastwall {

/// Leaves in the policy only what the tenant's section allows as well. Nothing in a section can add a right.
/// The section's paths must be absolute and resolved.
[[nodiscard]] Result<> narrow(const Section& tenant, Policy& policy);

}  // namespace blastwall

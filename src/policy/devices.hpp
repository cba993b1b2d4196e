#pragma once

#include <vector>

#include "policy/settings.hpp"

namespace blastwall {

/// Fills the policy's `devices`. The failure names the origin of an entry that may not be passed.
[[nodiscard]] Result<> grant_devices(const std::vector<Given>& wanted, Policy& policy);

}  // namespace blastwall

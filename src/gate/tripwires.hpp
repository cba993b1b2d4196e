#pragma once

#include <vector>

#include "gate/conditions.hpp"
#include "gate/finding.hpp"

namespace blastwall {

/// Each adds a finding for every tripwire that is set off.
void check_tripwires(const Effect& effect, const Scene& scene, std::vector<Finding>& findings);
void check_tripwires(const condition::PathUse& use, const Scene& scene, std::vector<Finding>& findings);

[[nodiscard]] Strings tripwire_ids();

}  // namespace blastwall

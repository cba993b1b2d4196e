#pragma once

#include <vector>

#include "workspace/transaction/change.hpp"
#include "workspace/transaction/plan.hpp"

namespace blastwall {

/// The plan that reverts a finished commit. It holds only if no conflict was added.
[[nodiscard]] Result<Plan> plan_undo(Disk& disk, const Plan& commit, std::vector<Conflict>& conflicts);

}  // namespace blastwall

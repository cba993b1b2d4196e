#pragma once

#include "base/json.hpp"
#include "blastwall/types.hpp"
#include "gate/finding.hpp"
#include "inspect/inspection.hpp"

namespace blastwall {

/// The decision's fields, with the call's `effects` and `findings`. Each of those has `places`: where it
/// stands in its own code, then where that code stands in the code around it.
[[nodiscard]] Json explanation_of(const Decision& decision, const Inspection& inspection,
                                  const std::vector<Finding>& findings);

}  // namespace blastwall

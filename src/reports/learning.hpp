#pragma once

#include <cstdint>
#include <string>

#include "base/json.hpp"

namespace blastwall {

class Store;

/// The run's own policy, enforced, with just what its calls were seen to need: TOML, with comments that say
/// why, and what was left out. A failure that lies in the run, not in the store, is a conflict.
[[nodiscard]] Result<std::string> learn_policy(Store& store, const std::string& run_id);

}  // namespace blastwall

#pragma once

#include "base/error.hpp"
#include "policy/policy.hpp"

namespace blastwall {

/// Makes /tmp/agent/<run> on the host, for the user alone, so that tools outside a sandbox can use it too.
[[nodiscard]] Result<> make_scratch_folder(const Policy& policy);
[[nodiscard]] Result<> remove_scratch_folder(const Policy& policy);

}  // namespace blastwall

#pragma once

#include "doors/agents/event.hpp"
#include "policy/policy.hpp"

namespace blastwall::hook {

/// Claude Code makes .claude/settings.local.json when its user chooses "always allow", which may be while a
/// command still runs. This seals the folder before a shell call that could last so long.
[[nodiscard]] Result<> spare_local_settings(const Event& event, const Policy& policy);

}  // namespace blastwall::hook

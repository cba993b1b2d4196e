#pragma once

#include "base/text.hpp"
#include "doors/agents/agents.hpp"

namespace blastwall::agents {

/// The folders of the user's skills and plugins. The agent reads them, and runs their scripts, with commands.
[[nodiscard]] Strings skill_folders(const Agent& agent);

}  // namespace blastwall::agents

#pragma once

#include <string>

#include "doors/agents/event.hpp"
#include "policy/policy.hpp"

namespace blastwall::agents {

/// An agent holds the rewritten command to its user's rules, so a rule against `git push` would find nothing.
/// This adds to that command, where the shell never gets to them, the programs that such rules mention:
/// `true || 'git' push; WALLED`.
[[nodiscard]] std::string with_users_rules(std::string walled, const Event& event, const Policy& policy);

}  // namespace blastwall::agents

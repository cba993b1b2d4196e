#pragma once

#include <functional>
#include <string>

#include "base/error.hpp"
#include "blastwall/types.hpp"
#include "policy/policy.hpp"

namespace blastwall {

/// Lists the ids that a policy file may name under [rules]. Called only if there is a file.
using RuleIds = std::function<Strings()>;

/// Makes the policy of a new run. Options win over variables, those over the policy file, that over the tier.
[[nodiscard]] Result<Policy> issue_policy(const Options& options, const RuleIds& rule_ids,
                                          AgentPaths agent = {});

/// The policy with what a person grants besides. Relative paths start at the current folder.
[[nodiscard]] Result<Policy> widen_policy(Policy policy, const Options& grant);

/// Checks the nearest blastwall.toml and accepts its present content. Returns its path.
[[nodiscard]] Result<std::string> trust_workspace(const std::string& workspace, const RuleIds& rule_ids);

}  // namespace blastwall

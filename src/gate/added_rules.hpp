#pragma once

#include "gate/conditions.hpp"
#include "policy/policy.hpp"

/// Whether a rule that a policy adds matches one subject.
namespace blastwall {

[[nodiscard]] bool matches(const AddedRule& rule, const Command& command);
[[nodiscard]] bool matches(const AddedRule& rule, const condition::PathUse& use);
[[nodiscard]] bool matches(const AddedRule& rule, const ReadsVariable& variable);
[[nodiscard]] bool matches(const AddedRule& rule, const Connects& connects);
[[nodiscard]] bool matches(const AddedRule& rule, const Imports& imports);
[[nodiscard]] bool matches(const AddedRule& rule, const Calls& calls);
[[nodiscard]] bool matches(const AddedRule& rule, const IssuesSql& statement);
[[nodiscard]] inline bool matches(const AddedRule& /*rule*/, const Invokes& /*invokes*/) { return false; }
[[nodiscard]] inline bool matches(const AddedRule& /*rule*/, const Source& /*source*/) { return false; }

}  // namespace blastwall

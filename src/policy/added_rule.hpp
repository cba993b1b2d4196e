#pragma once

#include <array>
#include <map>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "policy/settings.hpp"

namespace blastwall {

/// An added rule's texts, by their keys in a policy file and in a stored policy.
inline constexpr auto kAddedRuleTexts = std::to_array<std::pair<const char*, std::string AddedRule::*>>({
    {"id", &AddedRule::id},
    {"category", &AddedRule::category},
    {"reason", &AddedRule::reason},
    {"hint", &AddedRule::hint},
    {"program", &AddedRule::program},
    {"path", &AddedRule::path},
    {"access", &AddedRule::access},
    {"host", &AddedRule::host},
    {"variable", &AddedRule::variable},
    {"module", &AddedRule::module},
    {"function", &AddedRule::function},
    {"sql", &AddedRule::sql},
});

/// One [[add_rules]] table, unchecked.
struct GivenRule {
  std::string origin;
  std::map<std::string, Given> texts;  ///< By lower-case key.
  std::optional<std::vector<Given>> args;
};

/// Refuses a rule that could never match, since its author would think it in force. Its path stays as
/// written.
[[nodiscard]] Result<AddedRule> read_added_rule(const GivenRule& given, const Strings& taken_ids);

}  // namespace blastwall

#include "gate/outward.hpp"

#include "base/escaping.hpp"
#include "gate/irreversible.hpp"
#include "gate/remote_commands.hpp"
#include "gate/tripwire_table.hpp"
#include "gate/tripwires.hpp"
#include "policy/outward_kinds.hpp"

namespace blastwall {
namespace {

using namespace condition;

// The first row that holds gives the kind.
constexpr auto kOutwardRules = std::to_array<OutwardRule>({
    {kOutwardHistory, "{} overwrites or deletes a remote's history", {rewrites_remote}},
    {kOutwardPrune, "{} deletes volumes and their data", {prunes_volumes}},
    {kOutwardPublish, "{} publishes, or changes what is published", {releases}},
    {kOutwardDelete,
     "{} deletes, overwrites or switches off something in a service, where no undo reaches",
     {deletes_in_service, api_deletes, tool_deletes, code_deletes_in_service}},
});

/// A command can pass through this many machines. One that goes further counts as a deletion.
constexpr int kMostHops = 4;

template <class Subject>
const OutwardRule* outward_rule_for(const Subject& subject, const Scene& scene) {
  for (const OutwardRule& rule : kOutwardRules) {
    if (!any_holds(rule.conditions, subject, scene)) continue;
    if constexpr (std::is_same_v<Subject, Command>) {
      if (subject.is_dry_run()) return nullptr;
    }
    return &rule;
  }
  return nullptr;
}

template <class Subject>
bool trips_destructive(const Subject& subject, const Scene& scene) {
  return std::ranges::any_of(tripwire_table(), [&](const Tripwire& tripwire) {
    return tripwire.id.starts_with("destructive.") && any_holds(tripwire.conditions, subject, scene);
  });
}

bool removes_lasting_file(const Effect& effect, const Scene& scene) {
  const auto* touches = std::get_if<Touches>(&effect);
  if (touches == nullptr || touches->access != Access::remove || scene.moves) return false;
  const std::string& path = touches->path.text;
  const bool is_temporary =
      is_listed(path, "/tmp/* /var/tmp/* *.log *.pid *.lock") || scene.finds_only_litter;
  return path.find("/..") != kNowhere || (!is_temporary && std::ranges::none_of(split(path, '/'), is_litter));
}

bool does_lasting_harm(const RemoteCommand& remote, const Command& command, const Scene& scene) {
  return (remote.keeps_files && harms_machine(command, scene)) ||
         (remote.is_live && resets_database(command, scene));
}

/// The rule for what a command has another machine do. No tripwire sees that, and no history covers its
/// files.
const OutwardRule* outward_rule_afar(const Command& command, const Scope& scope, int hops) {
  const std::optional<RemoteCommand> remote = remote_command_of(command);
  if (!remote) return nullptr;
  const OutwardRule* deletion = &kOutwardRules.back();
  if (hops == kMostHops) return deletion;
  const Call call{"bash", {{"command", replace_all(remote->text, kUnknownText, "${unknown}")}}};
  const auto inspection = inspect_call(call, {.kind = ToolKind::shell}, {"/remote", "/remote"});
  // The other machine's shell may be of any kind.
  if (!inspection) return nullptr;
  const Scene scene{scope, *inspection};
  for (const Effect& effect : inspection->effects) {
    const OutwardRule* rule = remote->keeps_files && removes_lasting_file(effect, scene) ? deletion : nullptr;
    with_subject(effect, [&]<class Subject>(const Subject& subject) {
      rule = trips_destructive(subject, scene) ? deletion : outward_rule_for(subject, scene);
      if constexpr (std::is_same_v<Subject, Command>) {
        if (rule == nullptr && does_lasting_harm(*remote, subject, scene)) rule = deletion;
        if (rule == nullptr) rule = outward_rule_afar(subject, scope, hops + 1);
      }
    });
    if (rule != nullptr) return rule;
  }
  const auto destroys = [&](const Source& source) {
    return trips_destructive(source, scene) || code_deletes_in_service(source, scene);
  };
  return std::ranges::any_of(inspection->sources, destroys) ? deletion : nullptr;
}

}  // namespace

std::span<const OutwardRule> outward_rules() { return kOutwardRules; }

std::vector<OutwardAct> outward_acts(const Call& call, const Tool& tool, const Inspection& inspection,
                                     const Scene& scene, const Deadline& deadline) {
  std::vector<OutwardAct> acts;
  const auto judge = [&]<class Subject>(const Subject& subject, const Place& place) {
    const OutwardRule* rule = outward_rule_for(subject, scene);
    if constexpr (std::is_same_v<Subject, Command>) {
      if (rule == nullptr) rule = outward_rule_afar(subject, scene.scope, 0);
    }
    if (rule != nullptr)
      acts.push_back({rule->id, worded(rule->detail, for_message(subject_name(subject))), place});
  };
  judge(tool, {});
  for (const Effect& effect : inspection.effects) {
    if (!std::holds_alternative<Runs>(effect) && !std::holds_alternative<Invokes>(effect)) continue;
    if (deadline.has_passed()) break;
    with_subject(effect, [&](const auto& subject) { judge(subject, place_of(effect)); });
  }
  for (std::uint32_t at = 0; at < inspection.sources.size() && !deadline.has_passed(); ++at)
    judge(inspection.sources[at], {at, 0, static_cast<std::uint32_t>(inspection.sources[at].text.size())});
  if (!acts.empty() && is_dry_run(call, tool)) acts.clear();
  return acts;
}

std::optional<Finding> finding_for(const OutwardAct& act, const Policy& policy) {
  const auto own = policy.actions.find(act.rule);
  const bool is_set = own != policy.actions.end();
  if (!is_set && (policy.is_strict() || policy.switches.judge)) return std::nullopt;
  Finding finding = tripwire_finding(is_set ? own->second : Action::ask, {}, act.rule, act.detail,
                                     "Ask the user to make or approve this call. " + how_to_allow(act.rule));
  finding.place = act.place;
  return finding;
}

std::string how_to_allow(std::string_view kind) {
  return concat("A person can allow all such calls with `blastwall allow ", kind, "`.");
}

}  // namespace blastwall

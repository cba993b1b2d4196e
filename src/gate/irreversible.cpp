#include "gate/irreversible.hpp"

#include "gate/condition_list.hpp"
#include "inspect/names.hpp"

namespace blastwall {
namespace {

using namespace condition;

struct Mark {
  IrreversibleKind kind;
  Conditions conditions;
};

// The first row that holds gives the reason.
constexpr auto kMarks = std::to_array<Mark>({
    {{"work", "{} discards changes or commits"}, {discards_git_work}},
    {{"history", "{} overwrites or deletes a remote's history"}, {rewrites_remote}},
    {{"tree", "removes {} and all that is in it"}, {removes_tree}},
    {{"files", "{} discards files or volumes"}, {discards_files}},
    {{"records", "{} discards a database's data or schema"},
     {sql_discards, discards_records, code_discards_records}},
    {{"publish", "{} publishes"}, {publishes}},
    {{"deploy", "{} deploys, or changes live infrastructure"}, {deploys}},
    {{"upload", "sends data to {}"}, {sends_data}},
    {{"message", "{} sends mail or files to another host"}, {sends_message}},
    {{"action", "{} acts on a service, by its name"}, {tool_acts, api_acts}},
});

template <class Subject>
std::string reason_for(const Subject& subject, const Scene& scene) {
  for (const Mark& mark : kMarks) {
    if (!any_holds(mark.conditions, subject, scene)) continue;
    if constexpr (std::is_same_v<Subject, Command>) {
      if (subject.is_dry_run()) return {};
    }
    return worded(mark.kind.reason, for_message(subject_name(subject)));
  }
  return {};
}

bool asks_for_dry_run(const Json& args) {
  if (!args.is_object()) return false;
  for (const auto& [name, value] : args.items()) {
    if (value.is_boolean() && value.get<bool>() && is_listed(snake_case(name), "dry_run dryrun")) return true;
  }
  return false;
}

}  // namespace

std::string why_irreversible(const Call& call, const Tool& tool, const Inspection& inspection,
                             const Scene& scene) {
  // A shell or a file tool that doesn't know the argument would ignore it.
  if (tool.kind == ToolKind::unknown && asks_for_dry_run(call.args)) return {};
  std::string reason = reason_for(tool, scene);
  for (const Effect& effect : inspection.effects) {
    if (!reason.empty()) break;
    if (const auto* touches = std::get_if<Touches>(&effect)) {
      if (!has_listed_word(tool.name, "move rename")) reason = reason_for(*touches, scene);
    }
    with_subject(effect, [&](const auto& subject) { reason = reason_for(subject, scene); });
  }
  for (const Source& source : inspection.sources) {
    if (reason.empty()) reason = reason_for(source, scene);
  }
  return reason;
}

std::vector<IrreversibleKind> irreversible_kinds() {
  std::vector<IrreversibleKind> kinds;
  kinds.reserve(kMarks.size());
  for (const Mark& mark : kMarks) kinds.push_back(mark.kind);
  return kinds;
}

}  // namespace blastwall

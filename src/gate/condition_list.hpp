#pragma once

#include <array>
#include <string>
#include <variant>

#include "gate/conditions.hpp"

namespace blastwall {

template <class Subject>
using Condition = bool (*)(const Subject&, const Scene&);

/// What a row of a rule table looks for: at most one condition for each kind of effect.
using Conditions = std::array<
    std::variant<std::monostate, Condition<Command>, Condition<condition::PathUse>, Condition<Touches>,
                 Condition<ReadsVariable>, Condition<Invokes>, Condition<Connects>, Condition<Imports>,
                 Condition<Calls>, Condition<IssuesSql>, Condition<Source>, Condition<Tool>>,
    4>;

template <class Subject>
[[nodiscard]] bool any_holds(const Conditions& conditions, const Subject& subject, const Scene& scene) {
  for (const auto& condition : conditions) {
    if (const auto* holds = std::get_if<Condition<Subject>>(&condition)) return (*holds)(subject, scene);
  }
  return false;
}

/// Calls `judge` with the subject that conditions take for this effect, if they take any.
template <class Judge>
void with_subject(const Effect& effect, const Judge& judge) {
  if (const auto* runs = std::get_if<Runs>(&effect)) {
    if (const Command command{*runs}; !command.only_explains()) judge(command);
  }
  if (const auto* variable = std::get_if<ReadsVariable>(&effect)) judge(*variable);
  if (const auto* invokes = std::get_if<Invokes>(&effect)) judge(*invokes);
  if (const auto* connects = std::get_if<Connects>(&effect)) judge(*connects);
  if (const auto* imports = std::get_if<Imports>(&effect)) judge(*imports);
  if (const auto* calls = std::get_if<Calls>(&effect)) judge(*calls);
  if (const auto* statement = std::get_if<IssuesSql>(&effect)) judge(*statement);
}

// What a message calls each subject. Messages are stored, so none holds a command's arguments.
inline std::string subject_name(const Command& command) { return command.runs().program; }
inline std::string subject_name(const condition::PathUse& use) { return use.location.shown(); }
inline std::string subject_name(const Touches& touches) { return touches.path.text; }
inline std::string subject_name(const ReadsVariable& variable) {
  return variable.name == kWholeEnvironment ? "the code" : variable.name;
}
inline std::string subject_name(const Invokes& invokes) { return invokes.action; }
inline std::string subject_name(const Connects& connects) { return connects.host; }
inline std::string subject_name(const Imports& imports) { return imports.module; }
inline std::string subject_name(const Calls& calls) {
  return calls.name == kSocketAsStdio ? "the code" : calls.name;
}
inline std::string subject_name(const Source& /*source*/) { return "the code"; }
inline std::string subject_name(const Tool& tool) { return tool.name; }
inline std::string subject_name(const IssuesSql& statement) {
  return std::string{
      trim(concat(statement.verb, statement.kind.empty() ? "" : " ", statement.kind, " ", statement.object))};
}

/// A row's wording, with the subject in place of its `{}`.
[[nodiscard]] inline std::string worded(std::string_view wording, std::string_view subject) {
  return std::string{wording}.replace(wording.find("{}"), 2, subject);
}

}  // namespace blastwall

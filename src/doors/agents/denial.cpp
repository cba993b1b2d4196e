#include "doors/agents/denial.hpp"

#include "base/escaping.hpp"
#include "engine/grants.hpp"

namespace blastwall::agents {
namespace {

std::string resume_command(const engine::Run& run) {
  return concat("`blastwall run resume ", run.policy().run_id, "`");
}

/// A diff keeps its lines.
std::string question_for(const engine::Admission& admission) {
  const Decision& decision = admission.decision;
  Strings lines;
  for (const std::string_view line : split(decision.detail, '\n'))
    lines.push_back(printable(replace_all(line, "\t", "    ")));
  std::string text = concat("blastwall asks: ", join(lines, "\n"), " (rule ", decision.rule, ").");
  if (!admission.asked.hosts.empty())
    text += printable(
        concat(" A yes opens ", in_prose(admission.asked.hosts, "and"), " for the rest of this run."));
  if (!admission.asked.proposals.empty())
    text += " A yes applies that change, if the command makes the same again.";
  return text;
}

}  // namespace

std::string reason_for(const engine::Admission& admission, const engine::Run& run) {
  if (admission.awaits_consent) {
    // With nobody at the prompt, the model gets this as the call's error.
    const Strings& hosts = admission.asked.hosts;
    const std::string grant =
        hosts.empty()
            ? ""
            : printable(concat(" A person can also open it with `blastwall allow --run ", run.policy().run_id,
                               " ", engine::text_of_grant({.allow_hosts = hosts}), "`."));
    return question_for(admission) + grant;
  }
  const Decision& decision = admission.decision;
  std::string reason =
      concat("blastwall denied this call: ", decision.detail, " (rule ", decision.rule, ").");
  if (!decision.rule.starts_with("run."))
    reason += " " + hints::with_command(engine::id_to_name(run), decision.hint);
  if (!decision.error.empty() && decision.error != decision.detail)
    reason += concat(" Also, ", decision.error, ".");
  if (decision.killrun_triggered) reason += " The run is killed.";
  if (run.status() == Status::killed_sandbox) {
    reason += concat(
        " Every later call is denied, so stop and tell the user. They can read `blastwall audit --run ",
        run.policy().run_id, "`, and let this conversation go on with ", resume_command(run),
        " in their own terminal.");
  } else if (run.status() != Status::running) {
    reason += " Every later call is denied, so stop and tell the user to start a new conversation.";
  } else if (decision.violation_type == "cap_exceeded") {
    reason += concat(" With ", resume_command(run), ", they let this conversation go on with fresh caps.");
  }
  return printable(reason);
}

Json with_question(Json input, const engine::Admission& admission) {
  input["description"] = question_for(admission);
  return input;
}

std::string word_to_person(const engine::Admission& admission, const engine::Run& run) {
  const Decision& decision = admission.decision;
  const bool is_killed = run.status() == Status::killed_sandbox;
  if (decision.may_proceed() || (!is_killed && decision.violation_type != "cap_exceeded")) return {};
  const std::string cause =
      decision.killrun_triggered ? concat("the run is killed (", decision.detail, ")") : decision.detail;
  return printable(
      concat("blastwall: ", cause, ". To go on, run ", resume_command(run), " in another terminal."));
}

}  // namespace blastwall::agents

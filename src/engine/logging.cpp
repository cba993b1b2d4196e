#include "engine/logging.hpp"

#include "engine/execute.hpp"
#include "inspect/call_summary.hpp"
#include "store/redaction.hpp"

namespace blastwall::engine {
namespace {

constexpr std::size_t kLongestToolName = 200;

/// What the exit code doesn't say.
std::string remark_on(const Result<Outcome>& outcome) {
  if (!outcome) return outcome.error().message;
  if (outcome->decision.enforced) return outcome->decision.detail;
  const bool has_failed =
      outcome->kind == Outcome::Kind::not_started || outcome->kind == Outcome::Kind::not_committed;
  return has_failed ? join(outcome->notes, "; ") : "";
}

}  // namespace

std::string summary_for_log(const Policy& policy, const Call& call) {
  const Json args = abridged_args(call, policy.tool_kinds);
  return summary_of_args(Redactor{args, policy.secrets}.json(args));
}

std::uint64_t log_call(const Run& run, const Call& call, const Admission& admission, const Handling& handling,
                       std::string time) {
  if (!run.is_recorded()) return 0;
  const Decision& decision = admission.decision;
  const Json args = abridged_args(call, run.policy().tool_kinds);
  // A finding may quote any part of the call.
  const Redactor redactor{decision.detail.empty() ? args : call.args, run.policy().secrets};
  // A database that has just failed would only make the answer wait again.
  const bool is_shared = !decision.is_unrecorded;
  const std::uint64_t number = run.log().add_call(
      {.call = handling.call == 0 && is_shared ? run.shared_log().take_number() : handling.call,
       .time = std::move(time),
       .tool = shorten(redactor.text(call.tool), kLongestToolName),
       .summary = summary_of_args(redactor.json(args)),
       .verdict = decision.verdict,
       .is_enforced = decision.enforced,
       .asks_person = admission.awaits_consent,
       .is_sandboxed = handling.venue == Venue::behind_wall,
       .rule = decision.rule,
       .detail = redactor.text(decision.detail),
       .proposal = decision.proposal});
  if (Strings hosts = admission.wanted_hosts; !hosts.empty()) {
    for (std::string& host : hosts) host = redactor.text(host);
    run.log().add_wanted_hosts(number, std::move(hosts));
  }
  if (is_shared) run.shared_log().send();
  return number;
}

Result<Outcome> log_execution(const Run& run, const Call& call, std::uint64_t number,
                              const std::function<Result<Outcome>()>& work) {
  Result<RunningCall> running = run.log().start(number);
  run.shared_log().send();
  Result<Outcome> outcome = work();
  if (running) {
    const std::string remark = remark_on(outcome);
    running->end(outcome ? outcome->exit_code : kOwnFailureStatus,
                 remark.empty() ? "" : Redactor{call.args, run.policy().secrets}.text(remark));
  } else if (outcome) {
    outcome->notes.push_back("this call is missing from the log: " + running.error().message);
  }
  if (!outcome || !outcome->decision.is_unrecorded) run.shared_log().send();
  return outcome;
}

void log_rollback(const Run& run) { run.add_event(LogEvent::rollback, "discarded the pending changes"); }

}  // namespace blastwall::engine

#include "engine/decisions.hpp"
#include "inspect/languages.hpp"

namespace blastwall {
namespace {

std::string millionths(std::uint64_t amount) {
  std::string text = std::to_string(static_cast<double>(amount) / kMillion);
  text.erase(text.find_last_not_of('0') + 1);
  if (text.ends_with('.')) text.pop_back();
  return text;
}

Finding cap_finding(std::string name, std::string detail) {
  const std::string rule = "cap." + name;
  std::ranges::replace(name, '_', '-');
  return {.phase = "C",
          .violation_type = "cap_exceeded",
          .rule = rule,
          .detail = std::move(detail),
          .hint = concat("A person can allow it with `--max-", name, " N`, for a higher N.")};
}

}  // namespace

Finding invalid_call(std::string_view cause, Venue venue) {
  return {.phase = "A",
          .violation_type = "invalid_call",
          .rule = "input.malformed",
          .detail = concat("the call can't be read: ", cause),
          .hint = venue == Venue::behind_wall
                      ? "Give it as UTF-8 text of at most 16 MiB, with no NUL character."
                      : concat(R"(Send one JSON object a line, such as {"tool": ")", kCommandTool,
                               R"(", "args": {"command": "ls"}}.)")};
}

Finding run_is_over(Status status, std::string_view run_id) {
  const bool was_killed = status == Status::killed_sandbox;
  return {.phase = "C",
          .violation_type = "tripwire",
          .rule = was_killed ? "run.killed" : "run.ended",
          .detail = was_killed ? "the run was killed, and that is final" : "the run has ended",
          .hint = was_killed
                      ? concat("Stop here. A person can read `blastwall audit`, and go on in a new run with "
                               "`blastwall run resume ",
                               run_id, "`.")
                      : "Stop here. A person can start a new run."};
}

Finding cap_exceeded(Cap cap, const Caps& caps) {
  switch (cap) {
    case Cap::tool_calls:
      return cap_finding("tool_calls",
                         concat("the run has made all its ", std::to_string(caps.tool_calls), " calls"));
    case Cap::exec_seconds:
      return cap_finding("exec_seconds",
                         concat("the run has used all its ", millionths(caps.exec_micros), " seconds"));
    case Cap::bytes_written:
      return cap_finding("bytes_written", concat("the run may write no more than ",
                                                 std::to_string(caps.bytes_written), " bytes"));
    case Cap::cost_usd:
      break;
  }
  return cap_finding("cost_usd", concat("the run may cost no more than $", millionths(caps.cost_micros)));
}

Finding store_is_away(std::string_view cause) {
  return {.phase = "A",
          .violation_type = "store_unavailable",
          .rule = "store.unavailable",
          .detail = concat("the run's caps and status can't be checked: ", cause),
          .hint = "Wait a little, then repeat the call. If this goes on, tell the user."};
}

Finding reason_for(Limit limit, const Policy& policy, const RunFile& run) {
  const Caps& caps = policy.caps;
  if (limit == Limit::run_ended) return run_is_over(run.counters().status, policy.run_id);
  if (limit == Limit::bytes && run.is_suspended())
    return store_is_away("the PostgreSQL database has been away for too long, so the program was stopped");
  if (limit == Limit::memory) {
    return cap_finding(
        "memory", concat("the call held more than ", std::to_string(caps.memory_bytes), " bytes of memory"));
  }
  if (limit == Limit::processes) {
    return cap_finding("processes", concat("the call had more than ", std::to_string(caps.processes),
                                           " processes and threads"));
  }
  if (limit == Limit::cost) return cap_exceeded(Cap::cost_usd, caps);
  return cap_exceeded(limit == Limit::time ? Cap::exec_seconds : Cap::bytes_written, caps);
}

Decision decision_from(const Finding& gravest, bool enforces) {
  Verdict verdict = gravest.severity < Severity::blocked ? Verdict::restricted : Verdict::blocked;
  if (gravest.severity == Severity::logged) verdict = Verdict::allowed;
  return {.verdict = verdict,
          .enforced = enforces && verdict != Verdict::allowed,
          .killrun_triggered = enforces && gravest.severity == Severity::kill,
          .phase = gravest.phase,
          .violation_type = gravest.violation_type,
          .category = gravest.category,
          .rule = gravest.rule,
          .detail = gravest.detail,
          .hint = gravest.hint};
}

Decision decision_from(const Examination& examination, bool enforces) {
  Decision decision;
  if (!examination.findings.empty()) {
    const Finding& gravest = examination.findings[0];
    decision = decision_from(gravest, enforces);
    if (gravest.severity == Severity::restricted && examination.rewrite)
      decision.rewrite = to_line(*examination.rewrite);
  }
  decision.irreversible = examination.irreversible;
  return decision;
}

void mark_unrecorded(Decision& decision, std::string_view cause) {
  decision.error += concat(decision.error.empty() ? "" : "; ", "no audit row was written: ", cause);
  decision.is_unrecorded = true;
}

Json to_json(const Finding& finding) {
  return {{"phase", finding.phase},
          {"violation_type", finding.violation_type},
          {"category", or_null(finding.category)},
          {"rule", finding.rule},
          {"detail", finding.detail}};
}

Json to_json(const Decision& decision) {
  Json fields = Json::object();
  fields["decision"] = name_of(decision.verdict);
  fields["enforced"] = decision.enforced;
  fields["killrun_triggered"] = decision.killrun_triggered;
  const auto add = [&](const char* name, const std::string& text) {
    if (!text.empty()) fields[name] = text;
  };
  add("phase", decision.phase);
  add("violation_type", decision.violation_type);
  add("category", decision.category);
  add("rule", decision.rule);
  add("detail", decision.detail);
  add("hint", decision.hint);
  add("error", decision.error);
  add("irreversible", decision.irreversible);
  add("proposal", decision.proposal);
  if (!decision.rewrite.empty()) fields["rewrite"] = Json::parse(decision.rewrite);
  return fields;
}

std::string_view name_of(Outcome::Kind kind) {
  constexpr auto kNames = std::to_array<std::string_view>(
      {"exited", "signalled", "not_started", "denied", "timed_out", "stopped", "not_committed"});
  return kNames.at(static_cast<std::size_t>(kind));
}

Json to_json(const Outcome& outcome) {
  return {{"outcome", name_of(outcome.kind)},
          {"exit_code", outcome.exit_code},
          {"decision", to_json(outcome.decision)},
          {"notes", outcome.notes}};
}

Json to_json(const RunRecord& run) {
  const Json judge{{"verdicts", run.judge.verdicts},
                   {"failures", run.judge.failures},
                   {"last_failure", or_null(run.judge.last_failure)}};
  const Json isolation = run.policy.value(kAchievedIsolation, Json());
  return {{"isolation", isolation},
          {"isolation_lacks", lacks_of(text_at(isolation))},
          {"id", run.id},
          {"status", name_of(run.status)},
          {"created_at", run.created_at},
          {"kill_reason", or_null(run.kill_reason)},
          {"policy", run.policy},
          {"judge", run.policy.value("judge_enabled", false) ? judge : Json()},
          {"usage",
           {{"tool_calls", run.usage.tool_calls},
            {"exec_seconds", run.usage.exec_seconds},
            {"bytes_written", run.usage.bytes_written},
            {"cost_usd", run.usage.cost_usd}}}};
}

}  // namespace blastwall

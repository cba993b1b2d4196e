#include "engine/decide.hpp"

#include <cmath>

#include "engine/cap_use.hpp"
#include "engine/decisions.hpp"
#include "engine/grants.hpp"
#include "engine/logging.hpp"
#include "engine/review.hpp"
#include "gate/recorded_needs.hpp"

namespace blastwall::engine {
namespace {

std::uint64_t cost_in_micros(double cost_usd) {
  constexpr double kBeyondAnyCap = 1e10;
  return static_cast<std::uint64_t>(std::llround(std::min(cost_usd, kBeyondAnyCap) * kMillion));
}

bool only_asks(const std::vector<Finding>& findings, const Review& review) {
  return !findings.empty() && findings[0].severity == Severity::ask && review.error.empty();
}

std::optional<Finding> foresee_cap(const Run& run, const Caps& caps, const Charge& charge) {
  if (!run.policy().switches.enabled || !run.policy().switches.caps) return std::nullopt;
  const std::optional<Cap> cap = cap_passed(caps, run.counters(), charge);
  if (!cap) return std::nullopt;
  return cap_exceeded(*cap, run.policy().caps);
}

/// Returns the cap that keeps the call from being counted, or in shadow mode would have.
Result<std::optional<Finding>> count(Run& run, const Caps& caps, const Charge& charge) {
  const Switches& switches = run.policy().switches;
  const bool enforces_caps = switches.enabled && switches.caps && switches.enforce;
  std::optional<Finding> foreseen = enforces_caps ? std::nullopt : foresee_cap(run, caps, charge);
  BW_TRY(const std::optional<Cap> cap,
         run.store().admit(*run.file(), enforces_caps ? &caps : nullptr, charge));
  if (!cap) return foreseen;
  return cap_exceeded(*cap, run.policy().caps);
}

/// The judge and a person are spared a call that a cap would deny. Only a call that proceeds is counted.
Result<Review> review_and_count(Run& run, const Call& call, const Handling& handling,
                                Examination& examination) {
  std::vector<Finding>& findings = examination.findings;
  const Charge charge{examination.declared_bytes, cost_in_micros(call.cost_usd)};
  const Caps caps = caps_for(run, call, handling, examination);
  std::optional<Finding> cap = foresee_cap(run, caps, charge);
  const auto count_it = [&]() -> Result<bool> {
    BW_TRY(cap, count(run, caps, charge));
    return !cap;
  };
  Review review;
  if (handling.goes_on) {
    std::erase_if(findings, [](const Finding& finding) { return finding.severity == Severity::ask; });
  } else if (!cap && needs_review(run.policy(), examination)) {
    Call whole = call;
    if (!handling.argv.empty()) whole.args["argv"] = handling.argv;
    review = review_call(
        {run.policy(), run.store(), run.file(), whole, handling.venue, count_it, handling.door_asks},
        examination);
    // What the judge cost. If the database is away, counting the call says so.
    [[maybe_unused]] const auto reported = run.refresh();
  }
  const bool is_denied = !findings.empty() && findings[0].severity > Severity::logged &&
                         !(handling.door_asks && only_asks(findings, review));
  if (run.file() && !review.was_approved && !(is_denied && run.policy().switches.enforce)) {
    BW_CHECK(count_it());
  }
  if (cap) {
    const auto is_milder = [&](const Finding& other) { return other.severity < cap->severity; };
    findings.insert(std::ranges::find_if(findings, is_milder), std::move(*cap));
  }
  return review;
}

/// A call that can't be counted doesn't proceed, even in shadow mode. A kill holds here at once, and for the
/// other replicas once the database has heard of it.
Decision without_store(Run& run, const Call& call, Venue venue, const Failure& cause) {
  Decision decision = decision_from(run.examine(call, venue), run.policy().switches.enforce);
  if (run.status() != Status::running) {
    decision = decision_from(run_is_over(run.status(), run.policy().run_id), true);
  } else if (decision.killrun_triggered) {
    run.file()->close(Status::killed_sandbox);
    run.end_processes();
  } else {
    decision = decision_from(store_is_away(cause.message), true);
  }
  mark_unrecorded(decision, cause.message);
  return decision;
}

Admission decide_or_throw(Run& run, const Call& call, const Handling& handling) {
  const auto too_late = [&] {
    Decision decision = decision_from(run_is_over(run.status(), run.policy().run_id), true);
    run.audit(call, decision);
    return Admission{decision};
  };
  if (const Result<> known = run.refresh(); !known)
    return {without_store(run, call, handling.venue, known.error())};
  if (run.status() != Status::running) return too_late();
  Examination examination = run.examine(call, handling.venue);
  Consent asked = handling.door_asks ? add_questions(run, call, examination) : Consent{};
  const Result<Review> reviewed = review_and_count(run, call, handling, examination);
  if (!reviewed) return {without_store(run, call, handling.venue, reviewed.error())};
  const Review& review = *reviewed;
  const std::vector<Finding>& findings = examination.findings;
  Decision decision = decision_from(examination, run.policy().switches.enforce);
  // The run may have been killed while the judge thought.
  if (decision.may_proceed() && run.status() != Status::running) return too_late();
  if (findings.empty() && review.remark) {
    decision = decision_from(*review.remark, false);
    decision.irreversible = examination.irreversible;
  }
  if (findings.empty())
    return {.decision = std::move(decision),
            .written_paths = std::move(examination.written_paths),
            .was_approved = review.was_approved};
  if (findings[0].severity == Severity::ask) decision.proposal = review.proposal;
  decision.error = review.error;
  // The kill comes before the row, so that a full disk can't prevent it.
  if (decision.killrun_triggered && run.file()) run.file()->close(Status::killed_sandbox);
  Json others = Json::array();
  for (const Finding& finding : std::span{findings}.subspan(1)) others.push_back(to_json(finding));
  Json metadata = metadata_for_learning(examination, call.cost_usd, run.policy().switches.enforce,
                                        run.counters().tool_calls);
  metadata["other_findings"] = std::move(others);
  const bool awaits_consent = handling.door_asks && decision.enforced && only_asks(findings, review);
  if (awaits_consent) metadata["asked_by_agent"] = true;
  run.audit(call, decision, std::move(metadata));
  if (decision.killrun_triggered) run.end_processes();
  Strings wanted_hosts = decision.enforced && !awaits_consent && run.is_recorded()
                             ? hosts_refused_in(run, call, findings[0])
                             : Strings{};
  return {std::move(decision),
          awaits_consent,
          0,
          std::move(examination.written_paths),
          review.was_approved,
          awaits_consent ? std::move(asked) : Consent{},
          std::move(wanted_hosts)};
}

Admission refuse_unreadable(Run& run, std::string_view cause, Venue venue) {
  Decision decision = decision_from(invalid_call(cause, venue), true);
  decision.error = decision.detail;
  run.audit({}, decision);
  return {std::move(decision)};
}

Admission decide_or_refuse(Run& run, const Call& call, const Handling& handling) {
  try {
    return decide_or_throw(run, call, handling);
  } catch (const std::exception& error) {
    return refuse_unreadable(run, concat("an internal error stopped its inspection (", error.what(), ")"),
                             Venue::elsewhere);
  }
}

}  // namespace

Admission decide(Run& run, const Call& call, const Handling& handling) {
  if (!run.is_recorded()) return decide_or_refuse(run, call, handling);
  std::string time = timestamp_now();
  Admission admission = decide_or_refuse(run, call, handling);
  admission.call = log_call(run, call, admission, handling, std::move(time));
  if (admission.awaits_consent)
    await_consent(run, call, handling.venue == Venue::behind_wall ? admission.call : 0, admission.asked);
  return admission;
}

Admission decide(Run& run, const Result<Call>& call, const Handling& handling) {
  if (call) return decide(run, *call, handling);
  Admission admission = refuse_unreadable(run, call.error().message, handling.venue);
  admission.call = log_call(run, {}, admission, handling);
  return admission;
}

}  // namespace blastwall::engine

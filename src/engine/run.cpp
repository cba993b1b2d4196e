#include "engine/run.hpp"

#include <cerrno>
#include <cmath>
#include <functional>
#include <thread>

#include "base/clock.hpp"
#include "base/hash.hpp"
#include "engine/background.hpp"
#include "engine/decisions.hpp"
#include "engine/recorded_needs.hpp"
#include "judge/endpoint.hpp"
#include "policy/issuer.hpp"
#include "policy/policy_json.hpp"
#include "policy/scratch_folder.hpp"
#include "policy/settings.hpp"
#include "workspace/guard/sealed_folder.hpp"

namespace blastwall::engine {
namespace {

constexpr std::chrono::seconds kPatienceWithLiveCalls{2};

std::uint64_t cost_in_micros(double cost_usd) {
  constexpr double kBeyondAnyCap = 1e10;
  if (cost_usd == 0) return 0;  // The usual case needs no library.
  return static_cast<std::uint64_t>(std::llround(std::min(cost_usd, kBeyondAnyCap) * kMillion));
}

tl::unexpected<Failure> stopped_by(const std::exception& error) {
  return fail(concat("an internal error stopped its inspection (", error.what(), ")"));
}

bool only_asks(const std::vector<Finding>& findings, const Review& review) {
  return !findings.empty() && findings[0].severity == Severity::ask && review.error.empty();
}

}  // namespace

Run::Run(Policy policy) : policy_{std::move(policy)}, gate_{policy_}, store_{policy_.state_dir} {}

Result<std::unique_ptr<Run>> Run::unrecorded(const Options& options) {
  BW_TRY(Policy policy, issue_policy(options, tripwire_rule_ids));
  BW_CHECK(judge::settle_settings(policy));
  return std::unique_ptr<Run>{new Run{std::move(policy)}};
}

Result<std::unique_ptr<Run>> Run::start(const Options& options) {
  BW_TRY(auto run, unrecorded(options));
  BW_TRY(run->file_, RunFile::create(run->policy_, Lifetime::lasting, run->store_.reach()));
  const Policy& policy = run->policy_;
  Result<> started =
      contains(policy.write_roots, policy.scratch) ? make_scratch_folder(policy.scratch) : Result<>{};
  if (started) {
    if (policy.runtimes == std::vector{RuntimeName::native}) run->choose_isolation();
    started = run->keep_secrets();
  }
  if (started) started = run->store_.save(run->record());
  if (started) return run;
  run->file_->close(Status::completed);
  run->file_->remove();
  BW_CHECK(remove_scratch_folder(policy.scratch));
  return tl::unexpected(started.error());
}

Result<std::unique_ptr<Run>> Run::open(const std::string& id) {
  BW_TRY(const std::string state_dir, state_folder());
  Store store{state_dir};
  auto file = is_uuid(id) ? RunFile::open(state_dir, id, store.reach()) : fail(ENOENT, "open", id);
  if (!file && file.error().error_number() != ENOENT) return tl::unexpected(file.error());
  BW_TRY(RunRecord record, file ? (*file)->record() : store.find_run(id));
  BW_TRY(Policy policy, policy_from_json(record.policy));
  std::unique_ptr<Run> run;
  policy.state_dir = state_dir;           // The folder may have been moved.
  run.reset(new Run{std::move(policy)});  // NOLINT(modernize-make-unique): the constructor is private.
  if (!file && store.is_shared() && record.status == Status::running) {
    const Policy& frozen = run->policy_;
    if (contains(frozen.write_roots, frozen.scratch)) BW_CHECK(make_scratch_folder(frozen.scratch));
    BW_TRY(file, RunFile::adopt(frozen, record.created_at));
  }
  if (file) {
    run->file_ = std::move(*file);
    // If the database is away, each call says so.
    [[maybe_unused]] const auto refreshed = run->refresh();
  } else {
    // Without its file a run has no counters, so it is over whatever its row says.
    if (record.status == Status::running) record.status = Status::completed;
    run->unused_.status = record.status;
    run->archived_ = std::move(record);
  }
  return run;
}

Result<> Run::refresh() {
  if (!file_ || file_->reach() == Reach::local) return {};
  const bool was_running = status() == Status::running;
  Result<> synced = store_.sync(*file_);
  if (was_running && status() != Status::running) end_processes();
  return synced;
}

RunRecord Run::record() const { return file_ ? file_->record() : archived_.value_or(RunRecord{}); }

Decision Run::check(const Result<Call>& call) {
  return call ? judge(*call, Venue::elsewhere) : refuse_unreadable(call.error(), Venue::elsewhere);
}

Decision Run::refuse_unreadable(const Failure& why, Venue venue) {
  Decision decision = decision_from(invalid_call(why.message, venue), true);
  decision.error = decision.detail;
  audit({}, decision);
  return decision;
}

Examination Run::examine(const Call& call, Venue venue) const {
  return policy_.switches.enabled ? gate_.examine(call, venue) : Examination{};
}

Decision Run::judge(const Call& call, Venue venue, const Strings& argv) {
  try {
    return judge_or_throw(call, {venue}, argv).decision;
  } catch (const std::exception& error) {
    return check(stopped_by(error));
  }
}

Admission Run::admit(const Call& call, Handling handling) {
  try {
    return judge_or_throw(call, handling, {});
  } catch (const std::exception& error) {
    return {check(stopped_by(error))};
  }
}

Admission Run::judge_or_throw(const Call& call, Handling handling, const Strings& argv) {
  const auto too_late = [&] {
    Decision decision = decision_from(run_is_over(status()), true);
    audit(call, decision);
    return Admission{decision};
  };
  if (const Result<> known = refresh(); !known) return {without_store(call, handling.venue, known.error())};
  if (status() != Status::running) return too_late();
  Examination examination = examine(call, handling.venue);
  const Result<Review> reviewed = review_and_count(call, handling, argv, examination);
  if (!reviewed) return {without_store(call, handling.venue, reviewed.error())};
  const Review& review = *reviewed;
  const std::vector<Finding>& findings = examination.findings;
  Decision decision = decision_from(examination, policy_.switches.enforce);
  // The run may have been killed while the judge thought.
  if (decision.may_proceed() && status() != Status::running) return too_late();
  if (findings.empty() && review.remark) {
    decision = decision_from(*review.remark, false);
    decision.irreversible = examination.irreversible;
  }
  if (findings.empty()) return {std::move(decision)};
  if (findings[0].severity == Severity::ask) decision.proposal = review.proposal;
  decision.error = review.error;
  // The kill comes before the row, so that a full disk can't prevent it.
  if (decision.killrun_triggered && file_) file_->close(Status::killed_sandbox);
  Json others = Json::array();
  for (const Finding& finding : std::span{findings}.subspan(1)) others.push_back(to_json(finding));
  Json metadata =
      metadata_for_learning(examination, call.cost_usd, policy_.switches.enforce, counters().tool_calls);
  metadata["other_findings"] = std::move(others);
  const bool awaits_consent = handling.door_asks && decision.enforced && only_asks(findings, review);
  if (awaits_consent) metadata["asked_by_agent"] = true;
  audit(call, decision, std::move(metadata));
  if (decision.killrun_triggered) end_processes();
  return {std::move(decision), awaits_consent};
}

/// A call that can't be counted doesn't proceed, even in shadow mode. A kill holds here at once, and for the
/// other replicas once the database has heard of it.
Decision Run::without_store(const Call& call, Venue venue, const Failure& cause) {
  Decision decision = decision_from(examine(call, venue), policy_.switches.enforce);
  if (status() != Status::running) {
    decision = decision_from(run_is_over(status()), true);
  } else if (decision.killrun_triggered) {
    file_->close(Status::killed_sandbox);
    end_processes();
  } else {
    decision = decision_from(store_is_away(cause.message), true);
  }
  decision.error = "no audit row was written: " + cause.message;
  decision.is_unrecorded = true;
  return decision;
}

/// The judge and a person are spared a call that a cap would deny. Only a call that proceeds is counted.
Result<Review> Run::review_and_count(const Call& call, Handling handling, const Strings& argv,
                                     Examination& examination) {
  std::vector<Finding>& findings = examination.findings;
  const Charge charge{examination.declared_bytes, cost_in_micros(call.cost_usd)};
  std::optional<Finding> cap = foresee_cap(charge);
  const auto count_it = [&]() -> Result<bool> {
    BW_TRY(cap, count(charge));
    return !cap;
  };
  Review review;
  if (!cap && needs_review(policy_, examination)) {
    Call whole = call;
    if (!argv.empty()) whole.args["argv"] = argv;
    review = review_call({policy_, store_, file_.get(), whole, handling.venue, count_it, handling.door_asks},
                         examination);
    // What the judge cost. If the database is away, counting the call says so.
    [[maybe_unused]] const auto reported = refresh();
  }
  const bool is_denied = !findings.empty() && findings[0].severity > Severity::logged &&
                         !(handling.door_asks && only_asks(findings, review));
  if (file_ && !review.was_approved && !(is_denied && policy_.switches.enforce)) {
    BW_CHECK(count_it());
  }
  if (cap) {
    const auto is_milder = [&](const Finding& other) { return other.severity < cap->severity; };
    findings.insert(std::ranges::find_if(findings, is_milder), std::move(*cap));
  }
  return review;
}

std::optional<Finding> Run::foresee_cap(const Charge& charge) const {
  if (!policy_.switches.enabled || !policy_.switches.caps) return std::nullopt;
  const std::optional<Cap> cap = cap_passed(policy_.caps, counters(), charge);
  if (!cap) return std::nullopt;
  return cap_exceeded(*cap, policy_.caps);
}

/// Returns the cap that keeps the call from being counted, or in shadow mode would have.
Result<std::optional<Finding>> Run::count(const Charge& charge) {
  const Switches& switches = policy_.switches;
  const bool enforces_caps = switches.enabled && switches.caps && switches.enforce;
  std::optional<Finding> foreseen = enforces_caps ? std::nullopt : foresee_cap(charge);
  BW_TRY(const std::optional<Cap> cap, store_.admit(*file_, enforces_caps ? &policy_.caps : nullptr, charge));
  if (!cap) return foreseen;
  return cap_exceeded(*cap, policy_.caps);
}

/// A row that can't be written changes no decision; the decision says that it is missing.
void Run::audit(const Call& call, Decision& decision, Json metadata) {
  if (!file_ && !archived_) return;
  const Result<> written = store_.add(record(), {decision, call.tool, call.args, std::move(metadata)});
  if (written) return;
  if (!decision.error.empty()) decision.error += "; ";
  decision.error += "no audit row was written: " + written.error().message;
  decision.is_unrecorded = true;
}

Result<> Run::kill() { return close(Status::killed_sandbox, "killed on request"); }

Result<> Run::end() {
  BW_CHECK(close(Status::completed, ""));
  if (file_) file_->remove();
  forget_sealed_folder(policy_);
  return remove_scratch_folder(policy_.scratch);
}

Result<> Run::close(Status status, const char* reason) {
  if (!file_) return {};
  const bool has_closed = file_->close(status);
  end_processes();
  RunRecord run = record();
  if (has_closed) run.kill_reason = reason;
  BW_CHECK(store_.save(run));
  return store_.sync(*file_);
}

/// A kill also discards what the run has not committed.
void Run::end_processes() {
  for (const RuntimeName name : is_lasting() ? policy_.runtimes : std::vector<RuntimeName>{}) {
    if (const auto runtime = runtime_named(name, policy_)) (*runtime)->end_processes(policy_, counters());
  }
  if (status() != Status::running) await_live_calls();
  if (status() == Status::killed_sandbox) [[maybe_unused]]
    const auto dropped = transaction({}).and_then(std::mem_fn(&Transaction::rollback));
}

/// A sandbox ends itself when it sees the status, even if its supervisor is stopped and can't say so.
void Run::await_live_calls() const {
  const auto deadline = Clock::now() + kPatienceWithLiveCalls;
  while (file_ && file_->is_busy() && Clock::now() < deadline)
    std::this_thread::sleep_for(std::chrono::milliseconds{1});
}

}  // namespace blastwall::engine

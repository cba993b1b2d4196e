#include "engine/run.hpp"

#include <cerrno>
#include <thread>

#include "base/clock.hpp"
#include "base/hash.hpp"
#include "base/path.hpp"
#include "engine/background.hpp"
#include "engine/consent.hpp"
#include "engine/decisions.hpp"
#include "engine/egress.hpp"
#include "engine/transactions.hpp"
#include "judge/endpoint.hpp"
#include "policy/issuer.hpp"
#include "policy/policy_json.hpp"
#include "policy/scratch_folder.hpp"
#include "policy/settings.hpp"
#include "store/log_shelf.hpp"
#include "store/notify.hpp"
#include "workspace/working_copy/leftovers.hpp"
#include "workspace/working_copy/working_copy.hpp"

namespace blastwall::engine {

Run::Run(Policy policy, RuntimeFinder runtimes)
    : terms_{&all_terms_.emplace_back(std::move(policy))},
      runtimes_{std::move(runtimes)},
      notices_{terms().policy.notices},
      store_{terms().policy.state_dir},
      shared_log_{terms().policy.state_dir, terms().policy.run_id} {}

Result<std::unique_ptr<Run>> Run::unrecorded(const Options& options, RunSetup setup) {
  BW_TRY(Policy policy, issue_policy(options, tripwire_rule_ids, std::move(setup.agent)));
  if (policy.switches.transaction && !policy.agent.hook_program.empty())
    return fail(
        "a transaction can't cover an agent's own file tools, so it is refused under a hook; leave out "
        "--transaction or turn off the setting `transaction`, and take changes back from history with "
        "`blastwall undo`");
  BW_CHECK(judge::resolve_settings(policy));
  std::unique_ptr<Run> run{new Run{std::move(policy), std::move(setup.runtimes)}};
  run->history_ = setup.history;
  return run;
}

Result<> Run::create_file(Lifetime lifetime) {
  BW_TRY(file_, RunFile::create(policy(), lifetime, store_.reach()));
  return {};
}

Result<std::unique_ptr<Run>> Run::start(const Options& options, RunSetup setup) {
  return unrecorded(options, std::move(setup)).and_then(begin);
}

Result<std::unique_ptr<Run>> Run::start_like(const Run& earlier) {
  Policy policy = earlier.policy();
  policy.run_id = new_uuid();
  const std::string scratch =
      std::exchange(policy.scratch, join_path(parent_path(policy.scratch), policy.run_id));
  std::ranges::replace(policy.read_roots, scratch, policy.scratch);
  std::ranges::replace(policy.write_roots, scratch, policy.scratch);
  return begin(std::unique_ptr<Run>{new Run{std::move(policy), earlier.runtimes_}});
}

Result<std::unique_ptr<Run>> Run::begin(std::unique_ptr<Run> run) {
  BW_CHECK(run->create_file(Lifetime::lasting));
  const Result<> started =
      provide_scratch_folder(run->policy()).and_then([&] { return run->prepare_runtimes(); }).and_then([&] {
        return run->store_.save(run->record());
      });
  if (started) {
    shelve_log(run->policy().state_dir, run->policy().run_id, run->policy().workspace);
    run->log().create();
    return run;
  }
  run->file_->close(Status::completed);
  run->file_->remove();
  BW_CHECK(remove_scratch_folder(run->policy().scratch));
  return tl::unexpected(started.error());
}

/// The values of secrets are never stored, so a runtime must keep them in a process for the calls to come.
Result<> Run::prepare_runtimes() {
  const bool keeps_secrets = !policy().secrets.empty() && policy().has_proxy() && policy().switches.enabled;
  if (keeps_secrets) BW_CHECK(egress::check_environment(policy()));
  const LiveRun run = live();
  BackgroundWatch monitor{terms(), *file_, history(terms())};
  // So that it can say which ports it got. A hook has nobody to tell, and leaves that to the first call.
  const bool publishes = !policy().published_ports.empty() && policy().switches.enabled &&
                         policy().runtimes.size() == 1 && runtime(policy().runtimes[0]).serves_ahead() &&
                         policy().agent.hook_program.empty();
  const auto proxy = keeps_secrets || publishes ? make_proxy(policy(), *file_) : nullptr;
  for (const RuntimeName name : policy().runtimes) {
    BW_TRY(Strings notices,
           runtime(name).begin_run(
               {.run = run, .monitor = &monitor, .gateway = proxy.get(), .history = history(terms())}));
    std::ranges::move(notices, std::back_inserter(notices_));
  }
  return {};
}

Result<std::unique_ptr<Run>> Run::open(const std::string& given) {
  BW_TRY(const std::string state_dir, state_folder());
  Store store{state_dir};
  BW_TRY(const std::string id, store.whole_id(IdKind::run, given));
  auto file = is_uuid(id) ? RunFile::open(state_dir, id, store.reach()) : fail(ENOENT, "open", id);
  if (!file && file.error().error_number() != ENOENT) return tl::unexpected(file.error());
  BW_TRY(RunRecord record, file ? RunRecord{} : store.find_run(id));
  const Json& stored = file ? (*file)->policy() : record.policy;
  BW_TRY(Policy policy, policy_in(stored, state_dir));
  std::unique_ptr<Run> run{new Run{std::move(policy), find_runtime}};
  run->grants_ = grants_in(stored);
  if (!file && store.is_shared() && record.status == Status::running) {
    BW_CHECK(provide_scratch_folder(run->policy()));
    BW_TRY(file, RunFile::adopt(run->policy(), record.created_at));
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
  if (!file_) return {};
  if (file_->reach() == Reach::local) return file_->catch_up().and_then([&] { return take_up_grants(); });
  const bool was_running = status() == Status::running;
  Result<> synced = store_.sync(*file_);
  if (was_running && status() != Status::running) end_processes();
  return synced ? take_up_grants() : synced;
}

Result<> Run::take_up_grants() {
  const Json& stored = file_->policy();
  if (grants_in(stored) <= grants_) return {};
  const std::scoped_lock other_threads{widening_};
  if (grants_in(stored) <= grants_) return {};
  BW_TRY(Policy widened, policy_in(stored, policy().state_dir));
  terms_ = &all_terms_.emplace_back(std::move(widened));
  grants_ = grants_in(stored);
  return {};
}

RunRecord Run::record() const { return file_ ? file_->record() : archived_.value_or(RunRecord{}); }

/// The caller's own folder if the sandbox has it, so that relative paths mean what the caller means.
std::string Run::working_folder() const {
  const std::string cwd = current_folder().value_or("");
  return !policy().is_strict() && is_within(cwd, policy().workspace) ? cwd : policy().workspace;
}

Examination Run::examine(const Call& call, Venue venue) const {
  return policy().switches.enabled ? gate().examine(call, venue) : Examination{};
}

void Run::audit(const Call& call, Decision& decision, Json metadata) {
  if (!is_recorded()) return;
  const Result<> written = store_.add(record(), {decision, call.tool, call.args, std::move(metadata)});
  if (!written) mark_unrecorded(decision, written.error().message);
}

void Run::add_event(LogEvent kind, const std::string& text, std::vector<std::uint64_t> calls) const {
  log().add_event(kind, text, std::move(calls));
  shared_log_.send();
}

Result<> Run::kill() {
  constexpr const char* kReason = "killed on request";
  if (file_ && status() == Status::running) {
    log().add_event(LogEvent::kill, kReason);
    notify(policy(), Alert::killed, kReason);
  }
  BW_CHECK(close(Status::killed_sandbox, kReason));
  shared_log_.send();
  return {};
}

Result<> Run::end() {
  BW_CHECK(close(Status::completed, ""));
  if (file_) file_->remove();
  // Other replicas can't look into the layers, and would take them for changes that wait.
  if (store_.is_shared() && Transaction{{policy().state_dir, policy().run_id}}.method()) {
    const auto pending = pending_changes(*this, {});
    if (pending && pending->empty()) static_cast<void>(store_.note_layers(policy().run_id, false));
  }
  return remove_scratch_folder(policy().scratch);
}

Result<> Run::close(Status status, const char* reason) {
  if (!file_) return {};
  const bool has_closed = file_->close(status);
  end_processes();
  if (policy().agent.is_launched) await_live_calls();
  RunRecord run = record();
  if (has_closed) run.kill_reason = reason;
  if (has_closed && status == Status::killed_sandbox) run.active_at = timestamp_now();
  BW_CHECK(store_.save(run));
  return store_.sync(*file_);
}

void Run::end_processes() {
  if (is_lasting()) {
    for (const RuntimeName name : policy().runtimes) runtime(name).end_processes(live());
  }
  // A launched agent has yet to hear of the denial. Its launcher ends it.
  if (file_ && status() != Status::running && !policy().agent.is_launched) await_live_calls();
  if (is_lasting() && status() != Status::running) forget_questions(policy());
  if (status() == Status::killed_sandbox && policy().switches.transaction)
    Transaction{{policy().state_dir, policy().run_id}}.keep();
  if (is_lasting() && status() != Status::running && policy().switches.enabled) {
    WorkingCopy copy{policy(), *history(terms()), 0};
    copy.close(true);
    leave_notes(policy(), copy.take_notes());
  }
}

/// A sandbox ends itself when it sees the status, and is killed if it doesn't. The wait has an end, because a
/// caller that is stopped keeps the run marked as busy.
void Run::await_live_calls() const {
  constexpr std::chrono::seconds kPatience{2};
  const auto since = Clock::now();
  for (auto due = since + kHelperPatience; file_->is_busy() && Clock::now() < since + kPatience;) {
    std::this_thread::sleep_for(std::chrono::milliseconds{1});
    if (Clock::now() < due) continue;
    live().marks.force_end(since);
    due += kHelperPatience;
  }
}

}  // namespace blastwall::engine

#include "engine/call_workspace.hpp"

#include <sys/statvfs.h>

#include "base/files.hpp"
#include "engine/transactions.hpp"
#include "policy/loose_ends.hpp"
#include "policy/project_secrets.hpp"
#include "workspace/working_copy/leftovers.hpp"

namespace blastwall::engine {
namespace {

bool is_nearly_full(const std::string& folder) {
  constexpr std::uint64_t kFewBytes = std::uint64_t{1} << 20;
  constexpr std::uint64_t kFewFiles = 64;
  struct statvfs disk{};
  if (statvfs(folder.c_str(), &disk) != 0) return false;
  // A total of 0 means that there is no limit.
  return (disk.f_blocks > 0 && disk.f_bavail * disk.f_frsize < kFewBytes) ||
         (disk.f_files > 0 && disk.f_favail < kFewFiles);
}

void keep_pending(Run& run, Transaction& pending) {
  pending.keep();
  static_cast<void>(run.store().note_layers(run.policy().run_id, true));
}

void commit_or_roll_back(Run& run, Transaction& pending, Outcome& outcome) {
  const auto add = [&](const Strings& notes) {
    outcome.notes.insert(outcome.notes.end(), notes.begin(), notes.end());
  };
  if (run.status() == Status::killed_sandbox) {
    keep_pending(run, pending);
    return add({note_on_killed(run)});
  }
  if (outcome.exit_code != 0 || run.status() != Status::running) {
    const Result<> dropped = pending.rollback();
    return add({dropped ? "rolled back: the workspace is as it was" : dropped.error().message});
  }
  const auto applied = commit_guarded(pending, run.policy());
  if (applied) add(applied->notes);
  if (applied && applied->conflicts.empty()) {
    Strings removed = applied->paths;
    std::erase_if(removed, [](const std::string& path) { return link_status(path).has_value(); });
    return run.log().add_changes(0, applied->paths, {}, std::move(removed));
  }
  keep_pending(run, pending);
  add(applied ? conflicts_of(*applied) : Strings{applied.error().message});
  add({concat("nothing was committed; `blastwall diff ", run.policy().run_id,
              "` shows the changes, which wait for `commit` or `rollback`")});
  outcome.kind = Outcome::Kind::not_committed;
  outcome.exit_code = kOwnFailureStatus;
}

}  // namespace

Result<Ending> CallWorkspace::run_in(const Runtime& runtime, const Launch& launch) {
  runtime_ = &runtime;
  launch_ = &launch;
  Result<Ending> ending = runtime.run(launch, *this);
  const bool is_unserved = !ending && ran_nothing(ending.error()) && !live_.counters.wall();
  leave_copy(is_unserved);
  if (ending && pending_) BW_CHECK(pending_->end_call());
  if (is_unserved) BW_CHECK(drop_unused_overlay());
  return ending;
}

/// A copy suits every wall, and stays. An overlay that was never mounted would keep a lesser wall from
/// starting.
Result<> CallWorkspace::drop_unused_overlay() {
  return std::exchange(has_made_overlay_, false) && pending_->method() == Method::overlay
             ? pending_->rollback()
             : Result<>{};
}

Result<std::vector<Layer>> CallWorkspace::open_copy(const WallAbilities& abilities) {
  if (abilities.announces_changes || launch_->history == nullptr) {
    leave_copy(true);  // An earlier attempt at the call may have made one.
    return {};
  }
  BW_TRY(TransactionPlace place, copy_place(run_.policy(), launch_->history->roots(), !run_.is_lasting()));
  if (place.roots.empty()) return {};
  place.covers = covers_;
  const std::scoped_lock lock{copy_mutex_};
  if (!copy_) copy_.emplace(run_.policy(), *launch_->history, launch_->call, request_.progress);
  Result<std::vector<Layer>> layers = copy_->open(place);
  report_on_copy();
  return layers;
}

void CallWorkspace::leave_copy(bool is_unused) {
  const std::scoped_lock lock{copy_mutex_};
  if (!copy_) return;
  const bool is_run_over = !run_.is_lasting() || run_.status() != Status::running;
  is_unused || is_run_over ? copy_->close(is_run_over) : copy_->bring_out();
  report_on_copy();
  copy_.reset();
}

void CallWorkspace::report_on_copy() {
  const Policy& policy = run_.policy();
  for (std::string& text : take_leftover_notes(policy.state_dir, policy.workspace)) note(std::move(text));
  for (std::string& text : copy_->take_notes()) note(std::move(text));
}

Result<std::vector<Layer>> CallWorkspace::open_layers(const WallAbilities& abilities) {
  const Policy& policy = live_.policy;
  if (!policy.switches.transaction) return open_copy(abilities);
  BW_CHECK(drop_unused_overlay());
  if (!pending_) {
    BW_TRY(TransactionPlace place, transaction_place(policy, !run_.is_lasting()));
    if (place.roots.empty()) return {};
    place.covers = covers_;
    pending_.emplace(std::move(place), request_.progress);
    if (run_.is_lasting()) BW_CHECK(run_.store().note_layers(policy.run_id, true));
  }
  const bool is_new = !pending_->method();
  const Method method =
      abilities.has_overlays && !policy.switches.snapshot ? Method::overlay : Method::snapshot;
  BW_TRY(std::vector<Layer> layers,
         pending_->begin_call(method, run_.is_lasting() && runtime_->has_sandbox(live_)));
  has_made_overlay_ = is_new && method == Method::overlay;
  if (is_new && !abilities.note_on_copy.empty()) note(abilities.note_on_copy);
  return layers;
}

Result<WorkspaceView> CallWorkspace::open_workspace(const WallAbilities& abilities) {
  remove_loose_ends(live_.policy.state_dir);
  covers_ = find_covers(live_.policy);
  BW_TRY(std::vector<Layer> layers, open_layers(abilities));
  return WorkspaceView{covers_, std::move(layers)};
}

void CallWorkspace::exchange_meanwhile() {
  const std::scoped_lock lock{copy_mutex_};
  const auto began = Clock::now();
  if (!copy_ || began < next_exchange_) return;
  copy_->exchange();
  report_on_copy();
  // An exchange walks both trees, and may take a tenth of the time at most.
  next_exchange_ = Clock::now() + 9 * (Clock::now() - began);
}

/// A server may run for hours, so its user is told at once.
void CallWorkspace::note(std::string text) {
  if (text.starts_with(wall::kRefusedWrite))
    return refused_writes_.push_back(text.substr(wall::kRefusedWrite.size()));
  if (request_.server) return request_.server->tell(text);
  notes_.push_back(std::move(text));
}

void CallWorkspace::finish(Outcome& outcome) {
  Strings& notes = outcome.notes;
  notes.insert(notes.begin(), notes_.begin(), notes_.end());
  if (!pending_) return;
  const std::string& state_dir = live_.policy.state_dir;
  // The program's own error speaks of the workspace, whose disk may have plenty of room.
  if (outcome.exit_code != 0 && is_nearly_full(state_dir))
    notes.push_back(concat("a transaction's changes are kept in ", state_dir,
                           ", which is out of free space; make room there"));
  if (!run_.is_lasting()) return commit_or_roll_back(run_, *pending_, outcome);
  if (outcome.decision.enforced && run_.status() == Status::running)
    notes.emplace_back(
        "what it had half done is among the run's pending changes; read `blastwall diff` before a commit");
}

tl::unexpected<Failure> CallWorkspace::abandon(Failure failure) {
  if (pending_ && run_.status() == Status::killed_sandbox) {
    keep_pending(run_, *pending_);
    notes_.push_back(note_on_killed(run_));
  } else if (pending_ && !run_.is_lasting()) {
    static_cast<void>(pending_->rollback());
  }
  for (const std::string& text : notes_) failure.message += ". " + text;
  return tl::unexpected(std::move(failure));
}

}  // namespace blastwall::engine

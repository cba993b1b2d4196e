#include "engine/changes.hpp"

#include <ranges>

#include "base/path.hpp"
#include "engine/logging.hpp"
#include "engine/transactions.hpp"
#include "store/replicas.hpp"
#include "workspace/transaction/diff.hpp"
#include "workspace/transaction/file_pair.hpp"

namespace blastwall::engine {
namespace {

constexpr std::size_t kLargestPatch = std::size_t{16} << 20U;

bool has_standing_changes(const LoggedCall& call) { return !call.is_undone && !call.traces.changed.empty(); }

template <class Wanted>
std::optional<std::size_t> last_call_where(const LogReader& log, const Wanted& is_wanted) {
  const std::vector<std::size_t> order = log.order();
  for (const std::size_t place : std::views::reverse(order)) {
    const auto* call = std::get_if<LoggedCall>(&log.entries()[place]);
    if (call != nullptr && is_wanted(*call)) return place;
  }
  return std::nullopt;
}

Result<std::string> sole_holder(const LogReader& log) {
  std::set<std::string> holders;
  for (std::size_t place = 0; place < log.entries().size(); ++place) {
    const auto* call = std::get_if<LoggedCall>(&log.entries()[place]);
    if (call != nullptr && has_standing_changes(*call)) holders.insert(log.replica_of(place));
  }
  if (holders.size() > 1)
    return fail("this run's changes were made on several replicas, so name one call at a time",
                Fault::conflict);
  return holders.empty() ? "" : *holders.begin();
}

std::optional<std::size_t> place_of_target(const LogReader& log, const Target& target) {
  using Kind = Target::Kind;
  if (target.kind == Kind::last_undo) return last_undo_in(log);
  if (const auto commit = target.kind == Kind::last_commit ? last_commit_in(log) : std::nullopt)
    return commit;
  return last_call_where(log, [&](const LoggedCall& call) {
    if (target.kind == Kind::call) return call.decided.call == target.call;
    if (target.kind == Kind::last_change || target.kind == Kind::last_commit)
      return has_standing_changes(call);
    return target.kind == Kind::last_call || call.started_at != 0;
  });
}

/// Without this, another replica's call would seem to have changed nothing.
Result<> require_here(const Run& run, const Target& target) {
  LogReader log{run.log().path()};
  // What is here can be used while the database is away.
  if (!run.shared_log().fetch(log)) return {};
  // History outlasts a log that has expired.
  if (const std::uint64_t latest = std::max(log.latest_call(), run.log().latest_call());
      latest > 0 && target.call > latest)
    return fail("the run has no call " + std::to_string(target.call), Fault::missing);
  if (log.entries().empty()) return {};
  BW_CHECK(log.read_on());
  BW_TRY(const std::string holder, holder_of(run, log, target));
  if (holder.empty()) return {};
  return fail("another replica ran that and has its files; do this there, or through `blastwall serve`",
              Fault::conflict);
}

void log_commit(const Run& run, LogEvent kind, const Applied& applied) {
  if (!applied.conflicts.empty() || applied.changes == 0) return;
  Strings names;
  for (const std::string& path : applied.paths) names.push_back(shown_path(path, run.policy().workspace));
  std::ranges::stable_partition(names, [](const std::string& name) { return !is_git_data(name); });
  run.add_event(kind, concat(kind == LogEvent::commit ? "applied " : "took back a commit of ",
                             counted(applied.changes, "change"), names.empty() ? "" : ": ",
                             join(first_few(names, std::identity{}), ", ")));
}

void add_calls(TakenBack& done, history::Reverted calls) {
  if (calls.applied.nothing_to_undo) {
    done.notes = std::move(calls.applied.notes);
  } else {
    done.calls = std::move(calls);
  }
}

}  // namespace

Target Target::of_diff(const Policy& policy, std::optional<std::uint64_t> call) {
  if (call) return {Kind::call, *call};
  return {policy.switches.transaction ? Kind::transaction : Kind::all_changes};
}

Target Target::of_undo(const Policy& policy, const history::Choice& choice) {
  if (choice.call) return {Kind::call, *choice.call};
  if (policy.switches.transaction) return {Kind::last_commit};
  return {choice.all ? Kind::all_changes : Kind::last_change};
}

Result<std::string> holder_of(const Run& run, const LogReader& log, const Target& target) {
  if (!log.has_other_replicas()) return "";
  if (target.kind == Target::Kind::all_changes) return sole_holder(log);
  if (target.kind == Target::Kind::transaction || target.kind == Target::Kind::last_call) {
    const Policy& policy = run.policy();
    BW_TRY(std::string holder, other_holder_of_layers(policy.state_dir, policy.run_id));
    if (!holder.empty() || Transaction{{policy.state_dir, policy.run_id}}.method()) return holder;
  }
  const std::optional<std::size_t> place = place_of_target(log, target);
  return place ? log.replica_of(*place) : "";
}

std::optional<std::size_t> last_undo_in(const LogReader& log) {
  std::vector<std::size_t> standing;
  for (const std::size_t place : log.order()) {
    const auto* event = std::get_if<EventHappened>(&log.entries()[place]);
    if (event == nullptr || event->calls.empty()) continue;
    if (event->kind == LogEvent::undo) standing.push_back(place);
    if (event->kind == LogEvent::redo)
      std::erase_if(standing, [&](std::size_t undo) {
        return std::get<EventHappened>(log.entries()[undo]).calls == event->calls;
      });
  }
  return standing.empty() ? std::nullopt : std::optional{standing.back()};
}

std::optional<std::size_t> last_commit_in(const LogReader& log) {
  std::optional<std::size_t> last;
  for (const std::size_t place : log.order()) {
    const auto* event = std::get_if<EventHappened>(&log.entries()[place]);
    if (event != nullptr && event->kind == LogEvent::commit) last = place;
    if (event != nullptr && event->kind == LogEvent::undo && event->calls.empty()) last.reset();
  }
  return last;
}

Result<std::vector<Change>> changes_to_show(const Run& run, std::optional<std::uint64_t> call,
                                            const Progress& progress) {
  const Target target = Target::of_diff(run.policy(), call);
  BW_CHECK(require_here(run, target));
  if (target.kind == Target::Kind::transaction) return pending_changes(run, progress);
  BW_TRY(std::vector<Change> changes, changes_of(run, call, progress));
  if (changes.empty() && run.policy().switches.transaction)
    return fail("the calls of a transaction have one diff together; ask for it without a call",
                Fault::conflict);
  return changes;
}

Result<Applied> commit_changes(Run& run, const Progress& progress) {
  if (run.policy().switches.transaction) BW_CHECK(require_here(run, {Target::Kind::transaction}));
  BW_TRY(std::optional<Applied> applied, commit(run, progress));
  if (!applied) return fail(note_on_killed(run), Fault::conflict);
  log_commit(run, LogEvent::commit, *applied);
  return std::move(*applied);
}

Result<> discard_changes(Run& run, const Progress& progress) {
  if (run.policy().switches.transaction) BW_CHECK(require_here(run, {Target::Kind::transaction}));
  BW_CHECK(rollback(run, progress));
  log_rollback(run);
  return {};
}

Applied TakenBack::total() const {
  Applied sum{.nothing_to_undo = !commit && !calls, .notes = notes};
  for (const Applied* part : {commit ? &*commit : nullptr, calls ? &calls->applied : nullptr}) {
    if (part == nullptr) continue;
    if (part->conflicts.empty()) sum.changes += part->changes;
    std::ranges::copy(part->conflicts, std::back_inserter(sum.conflicts));
    std::ranges::copy(part->notes, std::back_inserter(sum.notes));
  }
  return sum;
}

Result<TakenBack> take_back(Run& run, const history::Choice& choice, bool overrides,
                            const Progress& progress) {
  const Target target = Target::of_undo(run.policy(), choice);
  BW_CHECK(require_here(run, target));
  TakenBack done;
  if (target.kind == Target::Kind::last_commit) {
    BW_TRY(Applied applied, undo(run, progress));
    log_commit(run, LogEvent::undo, applied);
    if (!applied.nothing_to_undo) done.commit = std::move(applied);
    if (done.commit && (!done.commit->conflicts.empty() || !choice.all)) return done;
  }
  BW_TRY(history::Reverted calls, undo_calls(run, choice, {.overrides = overrides, .hooks = {progress}}));
  add_calls(done, std::move(calls));
  return done;
}

Result<TakenBack> make_again(Run& run, bool overrides, const Progress& progress) {
  BW_CHECK(require_here(run, {Target::Kind::last_undo}));
  BW_TRY(history::Reverted calls, redo_calls(run, {.overrides = overrides, .hooks = {progress}}));
  TakenBack done;
  add_calls(done, std::move(calls));
  return done;
}

Json json_of(const Applied& applied) {
  Json fields{{"changes", applied.conflicts.empty() ? applied.changes : 0}, {"notes", applied.notes}};
  for (const Conflict& conflict : applied.conflicts)
    fields["conflicts"].push_back({{"path", conflict.path}, {"reason", conflict.reason}});
  return fields;
}

Json json_of(const TakenBack& done) {
  const Applied total = done.total();
  Json fields = json_of(total);
  fields["changes"] = total.changes;
  fields["calls"] = done.calls && total.conflicts.empty() ? Json(done.calls->calls) : Json::array();
  return fields;
}

Result<Patch> patch_of(const Run& run, std::optional<std::uint64_t> call) {
  BW_TRY(const std::vector<Change> changes, changes_to_show(run, call));
  const DiffStyle style{run.policy().workspace};
  Patch patch;
  BW_CHECK(write_diff_json(changes, style, [&](std::string_view line) -> Result<> {
    patch.changes.push_back(Json::parse(line));
    return {};
  }));
  const Result<> written = write_diff(changes, style, [&](std::string_view text) -> Result<> {
    patch.is_cut = patch.text.size() + text.size() > kLargestPatch;
    patch.text += text.substr(0, kLargestPatch - patch.text.size());
    if (patch.is_cut) return fail("the patch is too large");
    return {};
  });
  if (!written && !patch.is_cut) return tl::unexpected(written.error());
  return patch;
}

}  // namespace blastwall::engine

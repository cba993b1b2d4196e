#include "engine/history.hpp"

#include "base/files.hpp"
#include "base/path.hpp"
#include "engine/consent.hpp"
#include "engine/held.hpp"
#include "engine/transactions.hpp"
#include "policy/settings.hpp"
#include "store/log_reader.hpp"
#include "workspace/history/file_tools.hpp"
#include "workspace/history/span.hpp"

namespace blastwall::engine {
namespace {

using history::Reverted;

history::Setup setup_of(const Policy& policy) {
  const auto is_open = [state_dir = policy.state_dir](const std::string& id) {
    return RunFile::glance(state_dir, id, Reach::local).is_open ||
           RunFile::glance(state_dir, id, Reach::shared).is_open;
  };
  const auto report = [state_dir = policy.state_dir](const std::string& id, std::uint64_t call,
                                                     const Strings& changed, const Strings& unkept,
                                                     const Strings& removed) {
    CallLog{state_dir, id}.add_changes(call, changed, unkept, removed);
  };
  return {policy.state_dir,           policy.workspace, policy.run_id, policy.tuning.history_bytes,
          policy.tuning.history_days, is_open,          report};
}

Strings cut(const Run& run, std::optional<std::uint64_t> next_call, bool only_agents) {
  Strings notes;
  for (const RuntimeName name : run.file() != nullptr ? run.policy().runtimes : std::vector<RuntimeName>{})
    std::ranges::move(run.runtime(name).cut_history(run.live(), next_call, only_agents),
                      std::back_inserter(notes));
  return notes;
}

history::Setup brought_up_to_date(const Run& run) {
  cut(run, std::nullopt, false);
  return setup_of(run.policy());
}

/// A write to a file that is still open is on record only after the broker's next look, so that comes first.
std::optional<history::SpanName> last_standing_now(const history::Catalog& catalog,
                                                   history::SpanName::Kind kind) {
  std::optional<history::SpanName> last = history::last_standing(catalog, kind);
  std::set<std::string> recording;
  for (const history::SpanName& span : catalog.spans()) {
    if (span.kind == kind && (!last || span.time > last->time) && history::Span::has_writer(span.folder))
      recording.insert(span.run_id);
  }
  for (const std::string& id : recording) {
    if (const auto run = Run::open(id)) cut(**run, std::nullopt, false);
  }
  return recording.empty() ? last : history::last_standing(catalog, kind);
}

std::vector<LoggedCall> logged_calls(const Run& run) {
  LogReader reader{run.log().path()};
  [[maybe_unused]] const auto read = reader.read_on();  // History works without a log.
  std::vector<LoggedCall> calls;
  for (const LogEntry& entry : reader.entries()) {
    if (const auto* call = std::get_if<LoggedCall>(&entry)) calls.push_back(*call);
  }
  return calls;
}

Result<Reverted> revert(
    Run& run, LogEvent kind, history::Manner manner,
    const std::function<Result<Reverted>(const history::History&, const history::Manner&)>& work) {
  const history::Setup setup = brought_up_to_date(run);
  const history::History past{setup};
  bool has_changed = false;
  for (const LoggedCall& call : logged_calls(run)) {
    if (call.state == LoggedCall::State::running) manner.running_calls.insert(call.decided.call);
    has_changed |= !call.traces.changed.empty();
  }
  if (has_changed && !run.policy().switches.transaction && past.is_empty())
    return Reverted{
        {.nothing_to_undo = true,
         .notes = {"this run's history was dropped, to keep within history_max_bytes and history_max_days"}}};
  BW_TRY(Reverted done, work(past, manner));
  if (done.waits_for_writers) {
    BW_TRY(const Fd alone, stop_all_writers(run));
    manner.has_no_writers = true;
    BW_TRY(done, work(past, manner));
    if (done.waits_for_writers) return fail("a call of this run is still running; wait for it, or end it");
    done.applied.notes.emplace_back(
        "the run's background processes were ended, because they were writing to those files");
  }
  if (!done.calls.empty() && done.applied.conflicts.empty())
    run.add_event(kind,
                  concat(kind == LogEvent::undo ? "took back " : "made again ",
                         counted(done.applied.changes, "change")),
                  done.calls);
  return done;
}

}  // namespace

history::Recorders recorders_for(const Policy& policy) {
  Strings roots = policy.write_roots;
  std::erase(roots, policy.scratch);
  return {setup_of(policy), std::move(roots), {policy, proposer_for(policy)}};
}

Result<> before_agents_call(const Run& run, const Strings& written_paths, std::uint64_t number) {
  if (!run.policy().switches.enabled || run.policy().agent.is_launched) return {};
  const history::Recorders recorders = recorders_for(run.policy());
  const Result<> kept = history::before_tool(recorders.setup(), recorders.roots(), number, written_paths);
  return kept ? kept : fail("the change can't be made undoable: " + kept.error().message);
}

void after_agents_call(const Run& run, const Call& call, Json input) {
  act_on_consent(run, call);
  if (run.policy().agent.is_launched) return;
  const Strings written = run.examine(call, Venue::elsewhere).written_paths;
  if (written.empty()) return;
  // The call has a patch under one name for all agents, but not the texts of an edit.
  input.update(call.args);
  history::after_tool(setup_of(run.policy()), written, input);
}

void record_agents_changes(const Run& run) { cut(run, std::nullopt, true); }

Strings before_served_call(const Run& run, std::uint64_t number) {
  // The commands of a launched agent announce themselves.
  Strings notes = cut(run, number, run.policy().agent.is_launched);
  std::erase_if(notes, [](const std::string& note) { return note.starts_with(wall::kRefusedWrite); });
  return notes;
}

Result<std::string> last_run_at(std::string_view folder, history::SpanName::Kind kind) {
  BW_TRY(const std::string state_dir, state_folder());
  for (;; folder = parent_path(folder)) {
    const std::string workspace{folder};
    const history::Catalog catalog{state_dir, workspace};
    const auto span = last_standing_now(catalog, kind);
    const auto commit = Shelf{state_dir}.last_commit_in(workspace);
    if (commit && kind == history::SpanName::Kind::call && (!span || span->time < commit->time))
      return commit->run_id;
    if (span) return span->run_id;
    if (exists(catalog.folder()) || folder == "/")
      return kind == history::SpanName::Kind::call ? history::last_awaited_run(catalog) : "";
  }
}

void settle_killed_calls(const Run& run) {
  history::History{brought_up_to_date(run)}.settle();
  run.shared_log().send();
}

Result<std::vector<Change>> changes_of(const Run& run, std::optional<std::uint64_t> call,
                                       const Progress& progress) {
  const history::Setup setup = brought_up_to_date(run);
  return history::History{setup}.changes(call, progress);
}

Result<Reverted> undo_calls(Run& run, const history::Choice& choice, history::Manner manner) {
  return revert(
      run, LogEvent::undo, std::move(manner),
      [&](const history::History& past, const history::Manner& how) { return past.undo(choice, how); });
}

Result<Reverted> redo_calls(Run& run, history::Manner manner) {
  return revert(run, LogEvent::redo, std::move(manner), &history::History::redo);
}

}  // namespace blastwall::engine

#include "doors/library/or_throw.hpp"
#include "doors/library/run_state.hpp"
#include "engine/changes.hpp"
#include "engine/grants.hpp"
#include "engine/resume.hpp"
#include "policy/settings.hpp"
#include "reports/otlp.hpp"
#include "reports/waiting.hpp"

namespace blastwall {
namespace {

TimelineEntry timeline_entry(const RunLog& log, const LogEntry& entry) {
  if (const auto* event = std::get_if<EventHappened>(&entry))
    return {std::string{name_of(event->kind)}, event->time, event->text, event->calls};
  const auto& call = std::get<LoggedCall>(entry);
  const CallDecided& decided = call.decided;
  const Json row = log.row_of(entry);
  return {.time = decided.time,
          .summary = decided.summary,
          .call = decided.call,
          .tool = decided.tool,
          .verdict = decided.verdict,
          .enforced = row["enforced"] == true,
          .rule = decided.rule,
          .detail = decided.detail,
          .proposal = decided.proposal,
          .state = text_at(row, "state"),
          .exit_code = row["exit_code"].is_null() ? std::nullopt : std::optional{row["exit_code"].get<int>()},
          .seconds = seconds_of(call),
          .stopped_by = text_at(row, "stopped_by"),
          .changed = row["changed"].get<Strings>(),
          .removed = row["removed"].get<Strings>(),
          .unnamed_changes = call.traces.unnamed_changes,
          .unkept = row["unkept"].get<Strings>(),
          .undone = call.is_undone,
          .hosts = row["hosts"].get<Strings>(),
          .refused_hosts = row["refused_hosts"].get<Strings>()};
}

Changed changed_by(const Json& done) {
  Changed changed{.changes = done["changes"],
                  .calls = done.value("calls", std::vector<std::uint64_t>{}),
                  .notes = done["notes"].get<Strings>()};
  for (const Json& conflict : member_at(done, "conflicts"))
    changed.conflicts[text_at(conflict, "path")] = text_at(conflict, "reason");
  return changed;
}

}  // namespace

std::vector<TimelineEntry> Run::log() const {
  const RunLog read = or_throw(RunLog::open(id()));
  std::vector<TimelineEntry> entries;
  for (const std::size_t place : read.reader().order())
    entries.push_back(timeline_entry(read, read.reader().entries()[place]));
  return entries;
}

std::string Run::otlp() const { return to_line(otlp_of(or_throw(RunLog::open(id())))); }

Diff Run::diff(std::optional<std::uint64_t> call) const {
  engine::Patch patch = or_throw(engine::patch_of(*state_->run, call));
  Diff shown{.patch = std::move(patch.text), .patch_truncated = patch.is_cut};
  for (const Json& row : patch.changes)
    shown.changes.push_back({text_at(row, "path"), text_at(row, "change"), row["binary"] == true,
                             row["lines_added"], row["lines_removed"], text_at(row, "conflict")});
  return shown;
}

Changed Run::commit() const {
  return changed_by(engine::json_of(or_throw(engine::commit_changes(*state_->run))));
}
void Run::rollback() const { or_throw(engine::discard_changes(*state_->run)); }

Changed Run::undo(const UndoOptions& options) const {
  if (options.call && options.all) throw Error{"give `call` or `all`, not both"};
  return changed_by(
      engine::json_of(or_throw(engine::take_back(*state_->run, {options.call, options.all}, options.force))));
}

Changed Run::redo(bool force) const {
  return changed_by(engine::json_of(or_throw(engine::make_again(*state_->run, force))));
}

std::vector<std::string> Run::allow(const Options& grant) const {
  or_throw(engine::check_is_outside("allow"));
  return or_throw(engine::allow(*state_->run, or_throw(engine::read_grant(grant)))).notes;
}

Run Run::resume() const { return Run{std::make_shared<State>(State{or_throw(engine::resume(id()))})}; }

std::map<std::string, std::vector<std::string>> waiting_runs() {
  Store store{or_throw(state_folder())};
  std::map<std::string, Strings> runs;
  for (const auto& [id, causes] : or_throw(runs_that_wait(store, {})))
    runs[id].assign(causes.begin(), causes.end());
  return runs;
}

}  // namespace blastwall

#include <unistd.h>

#include "base/host.hpp"
#include "base/path.hpp"
#include "doors/cli/commands.hpp"
#include "doors/cli/output.hpp"
#include "doors/cli/progress_line.hpp"
#include "engine/changes.hpp"
#include "engine/transactions.hpp"
#include "policy/settings.hpp"
#include "workspace/transaction/diff.hpp"
#include "workspace/transaction/file_pair.hpp"

namespace blastwall::cli {
namespace {

/// Returns the exit status.
int tell(const Applied& applied, std::string_view verb, std::string_view remedy) {
  for (const std::string& note : applied.notes) say(note);
  for (const std::string& conflict : conflicts_of(applied)) say("conflict: " + conflict);
  if (applied.conflicts.empty()) {
    say(concat(verb, " ", counted(applied.changes, "change")));
    return 0;
  }
  say(concat("nothing was changed; ", remedy));
  return 1;
}

/// Null if no id is given and the workspace has no such run.
Result<std::unique_ptr<engine::Run>> run_of(const Arguments& arguments, history::SpanName::Kind last) {
  if (!arguments.operand.empty()) return engine::Run::open(arguments.operand);
  BW_TRY(const std::string here, current_folder());
  // A call that was killed may turn out to have changed nothing.
  for (std::unique_ptr<engine::Run> run;;) {
    BW_TRY(const std::string id, engine::last_run_at(resolve_path(here), last));
    if (id.empty()) return nullptr;
    if (run && run->policy().run_id == id) return run;
    BW_TRY(run, engine::Run::open(id));
    engine::settle_killed_calls(*run);
  }
}

int tell(const history::Reverted& done, const Policy& policy, std::string_view verb,
         std::string_view way_back) {
  const Applied& applied = done.applied;
  if (!applied.conflicts.empty())
    return tell(applied, "",
                concat("with --force those versions are replaced too, and `blastwall ", way_back,
                       "` brings them back"));
  Strings shown;
  std::string_view folder;
  for (const Change& change : done.changes) {
    const std::string name = shown_path(change.path, policy.workspace);
    if (is_git_data(name) || (!folder.empty() && is_within(change.path, folder))) continue;
    const bool is_whole_folder = change.before.is_folder() != change.after.is_folder();
    if (is_whole_folder) folder = change.path;
    shown.push_back(
        concat(change.after.exists() ? "restored " : "removed ", name, is_whole_folder ? "/" : ""));
  }
  for (const std::string& line : first_few(shown, std::identity{})) say(line);
  for (const std::string& note : applied.notes) say(note);
  const std::string calls =
      done.calls.size() == 1 ? "call " + std::to_string(done.calls[0]) : counted(done.calls.size(), "call");
  say(concat(verb, " ", calls, " of run ", policy.run_id.substr(0, 8), ", with ",
             counted(applied.changes, "change"), "; `blastwall ", way_back, "` takes that back"));
  return 0;
}

int nothing_to(std::string_view verb) {
  say(concat("there is nothing to ", verb, " here; `blastwall log` shows what was changed"));
  return 1;
}

/// The exit status and the messages are the same with --json.
Result<int> with_json(const Arguments& arguments, const Json& fields, int status) {
  if (arguments.json) BW_CHECK(print(to_line(fields) + "\n"));
  return status;
}

}  // namespace

Result<int> diff_command(const Arguments& arguments) {
  if (arguments.json && arguments.stat) return fail("give --stat or --json, not both");
  BW_TRY(const auto run, run_of(arguments, history::SpanName::Kind::call));
  if (!run) return 0;
  ProgressLine progress;
  BW_TRY(const std::vector<Change> changes,
         engine::changes_to_show(*run, arguments.call, progress.callback()));
  const bool is_terminal = isatty(STDOUT_FILENO) != 0;
  const DiffStyle style{run->policy().workspace, is_terminal,
                        is_terminal && variable("NO_COLOR").empty() && variable("TERM") != "dumb"};
  auto* write = arguments.stat ? write_diff_stat : write_diff;
  BW_CHECK((arguments.json ? write_diff_json : write)(changes, style, print));
  return 0;
}

Result<int> commit_command(const Arguments& arguments) {
  BW_TRY(const auto run, engine::Run::open(arguments.operand));
  ProgressLine progress;
  const Result<Applied> applied = engine::commit_changes(*run, progress.callback());
  if (!applied && applied.error().is(Fault::conflict)) {
    say(applied.error().message);
    return 1;
  }
  if (!applied) return tl::unexpected(applied.error());
  return with_json(
      arguments, engine::json_of(*applied),
      tell(*applied, "committed", "take what you want from `blastwall diff`, and then `blastwall rollback`"));
}

Result<int> rollback_command(const Arguments& arguments) {
  BW_TRY(const auto run, engine::Run::open(arguments.operand));
  ProgressLine progress;
  BW_CHECK(engine::discard_changes(*run, progress.callback()));
  return 0;
}

Result<int> undo_command(const Arguments& arguments) {
  if (arguments.call && arguments.all) return fail("give --call or --all, not both");
  BW_TRY(const auto run, run_of(arguments, history::SpanName::Kind::call));
  if (!run) return nothing_to("undo");
  ProgressLine progress;
  BW_TRY(const engine::TakenBack done,
         engine::take_back(*run, {arguments.call, arguments.all}, arguments.force, progress.callback()));
  int status = 0;
  if (done.commit)
    status = tell(*done.commit, "undid", "move those files away, or put them back as the commit left them");
  if (done.calls) status = tell(*done.calls, run->policy(), "undid", "redo");
  if (done.commit || done.calls) return with_json(arguments, engine::json_of(done), status);
  for (const std::string& note : done.notes) say(note);
  if (!run->policy().switches.transaction || arguments.call) return nothing_to("undo");
  say("the run has no commit to undo");
  return 1;
}

Result<int> redo_command(const Arguments& arguments) {
  BW_TRY(const auto run, run_of(arguments, history::SpanName::Kind::undo));
  if (!run) return nothing_to("redo");
  ProgressLine progress;
  BW_TRY(const engine::TakenBack done, engine::make_again(*run, arguments.force, progress.callback()));
  if (!done.calls) return nothing_to("redo");
  return with_json(arguments, engine::json_of(done), tell(*done.calls, run->policy(), "redid", "undo"));
}

}  // namespace blastwall::cli

#include <unistd.h>

#include "doors/cli/commands.hpp"
#include "doors/cli/output.hpp"
#include "doors/cli/progress_line.hpp"
#include "engine/run.hpp"
#include "engine/transactions.hpp"
#include "policy/settings.hpp"
#include "workspace/transaction/diff.hpp"

namespace blastwall::cli {
namespace {

/// Returns the exit status.
int report(const Applied& applied, std::string_view verb, std::string_view remedy) {
  for (const std::string& note : applied.notes) say(note);
  for (const std::string& conflict : conflicts_of(applied)) say("conflict: " + conflict);
  if (applied.conflicts.empty()) {
    say(concat(verb, " ", std::to_string(applied.changes), applied.changes == 1 ? " change" : " changes"));
    return 0;
  }
  say(concat("nothing was changed; ", remedy));
  return 1;
}

}  // namespace

Result<int> diff_command(const Arguments& arguments) {
  if (arguments.json && arguments.stat) return fail("give --stat or --json, not both");
  BW_TRY(const auto run, engine::Run::open(arguments.operand));
  ProgressLine progress;
  BW_TRY(const std::vector<Change> changes, engine::pending_changes(*run, progress.callback()));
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
  BW_TRY(const std::optional<Applied> applied, engine::commit(*run, progress.callback()));
  if (applied)
    return report(*applied, "committed",
                  "take what you want from `blastwall diff`, and then `blastwall rollback`");
  say(engine::note_on_killed(*run));
  return 1;
}

Result<int> rollback_command(const Arguments& arguments) {
  BW_TRY(const auto run, engine::Run::open(arguments.operand));
  ProgressLine progress;
  BW_CHECK(engine::rollback(*run, progress.callback()));
  return 0;
}

Result<int> undo_command(const Arguments& arguments) {
  BW_TRY(const auto run, engine::Run::open(arguments.operand));
  ProgressLine progress;
  BW_TRY(const Applied applied, engine::undo(*run, progress.callback()));
  if (!applied.nothing_to_undo)
    return report(applied, "undid", "move those files away, or put them back as the commit left them");
  say("the run has no commit to undo");
  return 1;
}

}  // namespace blastwall::cli

#include <cerrno>
#include <thread>

#include "doors/cli/audit_text.hpp"
#include "doors/cli/commands.hpp"
#include "doors/cli/log_text.hpp"
#include "doors/cli/output.hpp"
#include "reports/otlp.hpp"

namespace blastwall::cli {
namespace {

constexpr std::chrono::milliseconds kPauseBetweenReads{100};

std::string shown_entry(const RunLog& log, const LogEntry& entry, bool as_json) {
  return as_json ? json_line(log.row_of(entry)) + "\n" : entry_text(log, entry);
}

std::string all_entries(const RunLog& log, bool as_json) {
  std::string text;
  for (const std::size_t place : log.reader().order())
    text += shown_entry(log, log.reader().entries()[place], as_json);
  return text;
}

std::string opening_of(const RunLog& log) {
  LogSummary summary;
  summary.add(log);
  return concat(run_heading(log), summary_text(summary), "\n");
}

/// Prints each entry once it has stood still for a pause, and again if it changes after that.
class LogFollower {
 public:
  LogFollower(RunLog& log, bool as_json) : log_{log}, as_json_{as_json} {}

  Result<> follow() {
    for (bool is_first = true;; is_first = false) {
      const bool was_over = log_.is_over();
      BW_CHECK(print(news(is_first, false)));
      // Once more after the end, for the last changes of background processes.
      std::this_thread::sleep_for(kPauseBetweenReads);
      BW_CHECK(log_.read_on());
      if (was_over) return print(news(true, true));
    }
  }

 private:
  struct Revisions {
    std::uint64_t seen = 0;
    std::uint64_t printed = 0;
  };

  /// A script gets a call's row when the call is over. A person also sees it begin.
  bool is_worth_printing(const LoggedCall& call) const {
    if (call.state == LoggedCall::State::running) return !as_json_;
    const bool may_start =
        call.state == LoggedCall::State::decided && call.decided.is_sandboxed && !call.was_denied();
    return !may_start || !as_json_;
  }

  std::string news(bool is_at_once, bool is_last) {
    const std::vector<LogEntry>& entries = log_.reader().entries();
    revisions_.resize(entries.size());
    std::string text;
    for (const std::size_t place : log_.reader().order()) {
      const auto* call = std::get_if<LoggedCall>(&entries[place]);
      const std::uint64_t revision = call != nullptr ? call->revision : 1;
      Revisions& known = revisions_[place];
      const bool has_settled = std::exchange(known.seen, revision) == revision || is_at_once;
      const bool is_due = is_last || (has_settled && (call == nullptr || is_worth_printing(*call)));
      if (is_due && std::exchange(known.printed, revision) != revision)
        text += shown_entry(log_, entries[place], as_json_);
    }
    return text;
  }

  RunLog& log_;
  bool as_json_;
  std::vector<Revisions> revisions_;
};

Result<> print_runs(const Strings& ids, const Arguments& arguments) {
  const bool as_json = arguments.json || arguments.otlp;
  LogSummary summary;
  std::string text;
  std::uint64_t runs = 0;
  std::optional<RunLog> log;  // Each lives until the next is open, so that they share the database.
  for (const std::string& id : ids) {
    Result<RunLog> opened = RunLog::open(id);
    if (!opened && opened.error().error_number() == ENOENT) continue;  // It has just been pruned.
    BW_TRY(log, std::move(opened));
    ++runs;
    if (!as_json) {
      summary.add(*log);
      text += "\n" + run_heading(*log);
    }
    text += arguments.otlp ? to_line(otlp_of(*log)) + "\n" : all_entries(*log, as_json);
  }
  return print(as_json ? text
                       : concat(counted(runs, "run"), " in this workspace\n", summary_text(summary), text));
}

}  // namespace

Result<int> log_command(const Arguments& arguments) {
  if (arguments.all && (arguments.follow || !arguments.operand.empty()))
    return fail("--all can't be combined with an id or --follow, which are for one run");
  if (arguments.otlp && (arguments.follow || arguments.json))
    return fail("--otlp can't be combined with --json or --follow");
  BW_TRY(const Strings ids, arguments.operand.empty() ? RunLog::runs_here() : Strings{arguments.operand});
  if (ids.empty()) {
    say("no run has a log in this folder or above it; `blastwall run list` shows the runs of all workspaces");
    return 1;
  }
  if (arguments.all) return print_runs(ids, arguments).map([] { return 0; });
  BW_TRY(RunLog log, RunLog::open(ids.back()));
  if (!log.fetched()) say("other replicas' calls may be missing: " + log.fetched().error().message);
  if (arguments.otlp) return print(to_line(otlp_of(log)) + "\n").map([] { return 0; });
  if (!arguments.json) BW_CHECK(print(opening_of(log)));
  if (arguments.follow) return LogFollower{log, arguments.json}.follow().map([] { return 0; });
  std::string text = all_entries(log, arguments.json);
  if (!arguments.json && ids.size() > 1)
    text += concat("\nThis workspace has ", counted(ids.size() - 1, "earlier run"),
                   "; `blastwall log --all` reports on all.\n");
  return print(text).map([] { return 0; });
}

}  // namespace blastwall::cli

#include "doors/cli/commands.hpp"
#include "doors/cli/output.hpp"
#include "engine/decisions.hpp"
#include "engine/resume.hpp"
#include "engine/run.hpp"
#include "engine/transactions.hpp"
#include "policy/settings.hpp"
#include "reports/waiting.hpp"
#include "runtime/native/run_daemon.hpp"

namespace blastwall::cli {
namespace {

std::string run_line(const RunRecord& run) {
  return printable(concat(
      run.id, "  ", run.created_at.substr(0, kSecondsOfTimestamp), "Z  ", padded(name_of(run.status), 16),
      padded(run.policy.value("tier", ""), 12),
      padded(std::to_string(run.usage.tool_calls) + (run.usage.tool_calls == 1 ? " call" : " calls"), 12),
      run.policy.value("workspace", "")));
}

Result<int> announce_run(const std::unique_ptr<engine::Run>& run) {
  for (const std::string& notice : run->notices()) say(notice);
  BW_CHECK(print(run->policy().run_id + "\n"));
  return 0;
}

/// Prints rows as a store yields them, and keeps the first failure.
struct Listing {
  Result<> printed;
  void add(const std::string& line) {
    if (printed) printed = print(line + "\n");
  }
};

}  // namespace

Result<int> run_start_command(const Arguments& arguments) {
  return engine::Run::start(arguments.options).and_then(announce_run);
}

Result<int> run_resume_command(const Arguments& arguments) {
  return engine::resume(arguments.operand).and_then(announce_run);
}

Result<int> run_show_command(const Arguments& arguments) {
  BW_TRY(const std::string state_dir, state_folder());
  BW_TRY(const RunRecord run, Store{state_dir}.find_run(arguments.operand));
  Json shown = to_json(run);
  const Result<Policy> policy = engine::policy_in(run.policy, state_dir);
  if (const Strings moved = policy ? native::moved_ports(*policy) : Strings{}; !moved.empty())
    shown["moved_ports"] = arguments.json ? Json(moved) : Json(join(moved, "; "));
  if (!arguments.json) {
    shown.erase("policy");
    for (const char* name : {"tier", "workspace", "tenant_id", "agent_id"})
      shown[name] = run.policy.value(name, "");
    for (const auto& [name, used] : shown["usage"].items()) {
      used = concat(to_line(used), " of ", to_line(run.policy.value("max_" + name, Json())));
    }
  }
  BW_CHECK(print(arguments.json ? to_line(shown) + "\n" : as_table(shown)));
  return 0;
}

Result<int> run_list_command(const Arguments& arguments) {
  BW_TRY(const std::string state_dir, state_folder());
  Store store{state_dir};
  Filter filter{.is_brief = !arguments.json};
  BW_TRY(Waits waits, arguments.waiting ? runs_that_wait(store, filter) : Waits{});
  if (arguments.waiting) filter.among = ids_in(waits);
  Listing listing;
  const auto add = [&](const RunRecord& run) {
    if (!arguments.waiting) return listing.add(arguments.json ? to_line(to_json(run)) : run_line(run));
    const Strings causes{waits[run.id].begin(), waits[run.id].end()};
    if (!arguments.json) return listing.add(concat(run_line(run), "  waits for: ", join(causes, ", ")));
    Json shown = to_json(run);
    shown["waits_for"] = causes;
    listing.add(to_line(shown));
  };
  BW_CHECK(store.each_run(add, std::move(filter)));
  BW_CHECK(listing.printed);
  return 0;
}

Result<int> run_kill_command(const Arguments& arguments) {
  BW_TRY(const auto run, engine::Run::open(arguments.operand));
  BW_CHECK(run->kill());
  if (run->status() != Status::killed_sandbox) say("the run had ended already");
  return 0;
}

Result<int> run_end_command(const Arguments& arguments) {
  BW_TRY(const auto run, engine::Run::open(arguments.operand));
  BW_CHECK(run->end());
  if (engine::has_pending_changes(*run))
    say(run->status() == Status::killed_sandbox
            ? engine::note_on_killed(*run)
            : "its changes still wait for `blastwall commit` or `blastwall rollback`");
  return 0;
}

}  // namespace blastwall::cli

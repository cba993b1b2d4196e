#include "base/clock.hpp"
#include "base/hash.hpp"
#include "base/path.hpp"
#include "doors/cli/commands.hpp"
#include "doors/cli/output.hpp"
#include "engine/grants.hpp"
#include "policy/issuer.hpp"
#include "policy/policy_edit.hpp"
#include "policy/policy_json.hpp"
#include "policy/settings.hpp"

namespace blastwall::cli {
namespace {

/// Null if the grant is only to be saved.
Result<std::unique_ptr<engine::Run>> run_to_widen(const Arguments& arguments, const std::string& cwd) {
  if (arguments.run) return engine::Run::open(*arguments.run);
  BW_TRY(const Strings ids, engine::live_runs_at(cwd));
  if (ids.size() == 1) return engine::Run::open(ids[0]);
  const std::string cause = ids.empty() ? "no run is live in this workspace"
                                        : concat("several runs are live in this workspace (", join(ids, ", "),
                                                 "), the latest last");
  if (!arguments.save)
    return fail(cause + "; name one with --run, or keep it for the project's next runs with --save");
  if (!ids.empty()) say(cause + "; none of them gets it unless you name it with --run");
  return nullptr;
}

/// A row of the audit belongs to a run, so a grant to the project alone gets an empty one.
Result<Policy> policy_of_project(const ProjectPolicy& file) {
  Policy policy{.run_id = new_uuid(),
                .workspace = std::string{parent_path(file.path())},
                .home = resolve_path(home_folder())};
  policy.caps.memory_bytes = policy.caps.processes = 1;
  BW_TRY(policy.state_dir, state_folder());
  return policy;
}

Result<> widen_run(engine::Run& run, const Options& grant) {
  BW_TRY(const engine::Granted granted, engine::allow(run, grant));
  BW_CHECK(print(concat("Run ", run.policy().run_id, granted.is_new ? " now has " : " already has ",
                        printable(engine::text_of_grant(grant)), ".\n")));
  for (const std::string& note : granted.notes) say(note);
  return {};
}

}  // namespace

Result<> save_for_project(const ProjectPolicy& file, const Options& grant) {
  if (!file.has_changed()) return print(concat(printable(file.path()), " has all of that already.\n"));
  BW_TRY(const Policy policy, policy_of_project(file));
  if (const std::string text = engine::text_of_grant(grant); !text.empty()) {
    BW_CHECK(Store{policy.state_dir}.add_grant(
        {policy.run_id, Status::completed, timestamp_now(), "", policy_to_json(policy)},
        concat("a person allowed ", text, " in ", file.path())));
  }
  BW_CHECK(file.save());
  return print(concat(file.is_trusted() ? "Wrote and trusted " : "Wrote ", printable(file.path()), ".\n"));
}

Result<int> allow_command(const Arguments& arguments) {
  BW_CHECK(engine::check_is_outside("allow"));
  BW_TRY(const std::string cwd, current_folder());
  BW_TRY(const Options grant, engine::read_grant(arguments.options));
  BW_TRY(const auto run, run_to_widen(arguments, cwd));
  if (!arguments.save) return widen_run(*run, grant).map([] { return 0; });

  // Both are checked before either changes.
  BW_TRY(ProjectPolicy file, ProjectPolicy::load(run ? run->policy().workspace : cwd, tripwire_rule_ids));
  BW_CHECK(policy_of_project(file).and_then(
      [&](Policy policy) { return widen_policy(std::move(policy), grant); }));
  BW_CHECK(file.add(grant));
  if (run && run->status() == Status::running) BW_CHECK(widen_run(*run, grant));
  BW_CHECK(save_for_project(file, grant));
  if (!file.is_trusted())
    say("that file was not trusted before, and an agent could have written the rest. Read it, then run "
        "`blastwall trust`");
  if (run && !run->policy().policy_file.empty() && run->policy().policy_file != file.path())
    say("a run with --policy doesn't read that file; add the same to " + run->policy().policy_file);
  return 0;
}

}  // namespace blastwall::cli

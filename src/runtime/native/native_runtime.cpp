// A wall of namespaces, Landlock and seccomp. It shares the host's kernel, so a kernel flaw defeats it.
//
// Where the host refuses namespaces or an overlay and the policy allows, it lowers itself to what the host
// has.
#include "base/daemon.hpp"
#include "base/path.hpp"
#include "policy/cache_shelf.hpp"
#include "policy/caches.hpp"
#include "policy/lodging.hpp"
#include "policy/scratch_folder.hpp"
#include "runtime/daemon_client.hpp"
#include "runtime/native/host_probe.hpp"
#include "runtime/native/lasting_call.hpp"
#include "runtime/native/live_grants.hpp"
#include "runtime/native/one_call.hpp"
#include "runtime/native/sandbox.hpp"
#include "runtime/native/windows_drives.hpp"
#include "runtime/registry.hpp"
#include "wall/enter/landlock.hpp"

namespace blastwall::native {
namespace {

struct Level {
  Isolation isolation;
  Strings notices;
};

std::string notice_on_lowering(const Failure& no_namespaces) {
  return concat("the wall is Landlock and seccomp alone (", cause_of(no_namespaces),
                "); `blastwall doctor` says what that lacks, and --isolation landlock accepts it quietly");
}

/// The level that `automatic` has where namespaces work.
Level level_with_namespaces() {
  if (wall::has_landlock()) return {Isolation::full};
  return {Isolation::namespaces,
          {"the wall is namespaces and seccomp alone, because this kernel lacks Landlock; `blastwall doctor` "
           "says what that means"}};
}

/// The calls of a lasting run share one sandbox, so its level is found once, by a trial. A trial that fails
/// for another cause proves nothing.
Result<Level> find_level(const Policy& policy) {
  if (policy.isolation != Isolation::automatic) return Level{policy.isolation};
  const Result<Ending> ending = run_trial(policy, {"/bin/true"}, true);
  if (ending && std::holds_alternative<Signalled>(*ending))
    return nothing_run("the trial of the wall was killed", "Try again");
  if (ending) return level_with_namespaces();
  if (!ending.error().is(Fault::no_namespaces)) return tl::unexpected(ending.error());
  return Level{Isolation::landlock, {notice_on_lowering(ending.error())}};
}

Result<Ending> run_with(const Launch& launch, CallContext& context, bool has_namespaces,
                        const std::string& note_on_copy) {
  const bool lasts = launch.monitor != nullptr;
  // A server has no call of its own.
  std::optional<Policy> for_server;
  if (!lasts && launch.call == 0) set_caches_apart(launch.argv, for_server.emplace(launch.run.policy));
  const Policy& policy = for_server ? *for_server : launch.run.policy;
  BW_CHECK(check_reads_of_windows_drives(policy, has_namespaces));
  const bool has_broker = wall::can_trap_changes(has_namespaces) && !writes_to_windows_drive(policy);
  // A copy of the workspace is not worth making for a wall that can't be raised.
  if (!has_broker && !lasts) BW_CHECK(run_trial(policy, {"/bin/true"}, has_namespaces));
  BW_TRY(WorkspaceView view, context.open_workspace({.has_overlays = note_on_copy.empty() && has_broker,
                                                     .note_on_copy = note_on_copy,

                                                     .announces_changes = has_broker}));
  Strings kept_roots = launch.history != nullptr && has_broker ? launch.history->roots() : Strings{};
  std::erase_if(kept_roots, [&](const std::string& root) {
    return std::ranges::any_of(view.layers, [&](const Layer& layer) { return is_within(root, layer.root); });
  });
  const wall::Spec spec{policy,        launch.run.counters,    has_namespaces,
                        lasts,         std::move(view.covers), std::move(view.layers),
                        launch.script, std::move(kept_roots)};
  return lasts ? run_lasting_call(launch, spec, context) : run_one_call(launch, spec, &context);
}

Result<Ending> run_at(Isolation level, const Launch& launch, CallContext& context) {
  launch.run.counters.set_wall(Wall{RuntimeName::native, level});
  if (level == Isolation::landlock) {
    return run_with(
        launch, context, false,
        "an overlay needs namespaces, so the transaction works in a snapshot at another path; absolute "
        "paths lead to the unchanged workspace");
  }
  Result<Ending> ending = run_with(launch, context, true, "");
  if (ending || !ending.error().is(Fault::no_overlay)) return ending;
  return run_with(
      launch, context, true,
      "the transaction works in a snapshot, because there can be no overlay: " + cause_of(ending.error()));
}

Result<Ending> run_first_call(const Launch& launch, CallContext& context) {
  const Policy& policy = launch.run.policy;
  if (launch.monitor != nullptr) {
    BW_TRY(Level level, find_level(policy));
    for (std::string& notice : level.notices) context.note(std::move(notice));
    return run_at(level.isolation, launch, context);
  }
  if (policy.isolation != Isolation::automatic) return run_at(policy.isolation, launch, context);
  // A sandbox of the call's own needs no trial: the call is one.
  const Level level = level_with_namespaces();
  Result<Ending> ending = run_at(level.isolation, launch, context);
  if (ending && !level.notices.empty()) context.note(level.notices[0]);
  if (ending || !ending.error().is(Fault::no_namespaces)) return ending;
  context.note(notice_on_lowering(ending.error()));
  return run_at(Isolation::landlock, launch, context);
}

Result<Ending> run_call(const Launch& launch, CallContext& context) {
  Counters& counters = launch.run.counters;
  if (const auto raised = counters.wall()) return run_at(raised->isolation, launch, context);
  Result<Ending> ending = run_first_call(launch, context);
  const bool is_ours = counters.wall().value_or(Wall{}).runtime == RuntimeName::native;
  if (!ending && ran_nothing(ending.error()) && is_ours) counters.set_wall(std::nullopt);
  return ending;
}

/// In a process of its own, because it measures whole caches.
void trim_caches(const Policy& policy) {
  static_cast<void>(start_detached([&] {
    detach_from_caller("blastwall-trim", {});
    remove_caches(policy.state_dir, cache_limits_of(policy), false);
    _exit(0);
  }));
}

class NativeRuntime final : public Runtime {
 public:
  Result<Ending> run(const Launch& launch, CallContext& context) const override {
    const std::uint64_t written_before = launch.run.counters.bytes_written;
    Result<Ending> ending = run_call(launch, context);
    if (are_caches_due_for_trimming(launch.run.policy, launch.run.counters.bytes_written - written_before))
      trim_caches(launch.run.policy);
    return ending;
  }

  std::vector<Capability> probe(const Policy& policy, const Trial& trial) const override {
    return probe_host(policy, trial);
  }

  bool starts_past_byte_cap() const override { return true; }
  bool serves_ahead() const override { return true; }
  bool shows_processes() const override { return true; }

  Result<Strings> begin_run(const Launch& launch) const override {
    const Policy& policy = launch.run.policy;
    const bool is_only_runtime = policy.runtimes.size() == 1;
    if (!is_only_runtime && launch.gateway == nullptr) return {};
    // If no level is found, the first call tries again and says why it fails. Secrets can't wait for that.
    const Result<Level> level = find_level(policy);
    if (!level)
      return is_only_runtime && launch.gateway != nullptr ? tl::unexpected(level.error()) : Result<Strings>{};
    if (is_only_runtime) launch.run.counters.set_wall(Wall{RuntimeName::native, level->isolation});
    Strings notices;
    if (launch.gateway != nullptr)
      BW_CHECK(reach_run_daemon(launch, level->isolation != Isolation::landlock, notices));
    notices.insert(notices.begin(), level->notices.begin(), level->notices.end());
    return notices;
  }

  Result<Strings> widen(const Launch& launch, const Policy& before) const override {
    const Policy& policy = launch.run.policy;
    const bool needs_daemon =
        policy.secrets.size() > before.secrets.size() ||
        (policy.published_ports != before.published_ports && policy.runtimes.size() == 1);
    BW_TRY(Strings notes, needs_daemon && has_all_secrets(policy) ? begin_run(launch) : Strings{});
    std::ranges::move(widen_run_daemon(launch.run, before), std::back_inserter(notes));
    if (policy.agent.is_launched) {
      Policy of_agent = policy;
      of_agent.lodging = std::make_shared<Lodging>();
      const bool has_all =
          widen_run_daemon({of_agent, launch.run.counters, launch.run.marks}, before).empty();
      if (!has_all && (policy.read_roots != before.read_roots || policy.write_roots != before.write_roots))
        notes.emplace_back(
            "the run's commands get that path, but the agent's own file tools only from a start with that "
            "option");
    }
    return notes;
  }

  bool has_sandbox(const LiveRun& run) const override {
    return DaemonClient{run, RuntimeName::native}.has_sandbox();
  }

  Strings cut_history(const LiveRun& run, std::optional<std::uint64_t> next_call,
                      bool only_agents) const override {
    using wall::Message;
    return tell_brokers(run,
                        next_call ? Message{Message::Kind::call, 1, static_cast<std::int64_t>(*next_call)}
                                  : Message{Message::Kind::ask},
                        only_agents);
  }

  void end_processes(const LiveRun& run) const override {
    DaemonClient{run, RuntimeName::native}.end_processes(
        [&] { static_cast<void>(remove_scratch_folder(wall::PrivateFolder::path_for(run.policy))); });
    if (run.counters.status != Status::running) remove_broker_sockets(run.policy);
  }
};

}  // namespace

const Runtime& runtime() {
  static const NativeRuntime instance;
  return instance;
}

}  // namespace blastwall::native

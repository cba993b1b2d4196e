// The part of Run that serves a door to servers, whose calls run in a program that outlives them.

#include <sys/mman.h>

#include <cerrno>
#include <csignal>
#include <thread>

#include "base/clock.hpp"
#include "base/files.hpp"
#include "base/hash.hpp"
#include "base/path.hpp"
#include "engine/background.hpp"
#include "engine/decisions.hpp"
#include "engine/egress.hpp"
#include "engine/run.hpp"
#include "engine/sweep_audit.hpp"
#include "store/run_follower.hpp"
#include "workspace/guard/host_guard.hpp"
#include "workspace/guard/sealed_folder.hpp"

namespace blastwall::engine {
namespace {

constexpr std::chrono::milliseconds kPause{20};
constexpr int kPausesPerSweep = 100;

/// A sandbox charges all its life to the counters that it is given. So a server has its own, which share the
/// run's status and bytes, and keep the time to themselves.
class OwnCounters {
 public:
  explicit OwnCounters(Counters& run)
      : run_{run},
        memory_{mmap(nullptr, sizeof(Counters), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0)} {
    if (memory_ == MAP_FAILED) throw std::bad_alloc{};
    new (memory_) Counters;
    get().set_wall(run.wall());
    reconcile();
  }
  OwnCounters(const OwnCounters&) = delete;
  OwnCounters& operator=(const OwnCounters&) = delete;
  ~OwnCounters() { munmap(memory_, sizeof(Counters)); }

  Counters& get() const { return *static_cast<Counters*>(memory_); }

  void reconcile() {
    get().status = run_.status.load();
    const std::uint64_t ours = get().bytes_written;
    const std::uint64_t total = run_.bytes_written += ours - agreed_bytes_;
    get().bytes_written += total - ours;
    agreed_bytes_ = total;
  }

 private:
  Counters& run_;
  void* memory_;
  std::uint64_t agreed_bytes_ = 0;
};

Policy hosting_policy(const Server& program, Policy policy) {
  const std::string shared =
      std::exchange(policy.scratch, concat(policy.scratch, "-", new_uuid().substr(0, 8)));
  std::ranges::replace(policy.read_roots, shared, policy.scratch);
  std::ranges::replace(policy.write_roots, shared, policy.scratch);
  std::ranges::copy(program.variables, std::back_inserter(policy.passed_variables));
  policy.caps.exec_micros = std::uint64_t{1} << 52;
  return policy;
}

/// The usual reason why a server that works outside doesn't start.
Strings notes_on_hidden_paths(const Strings& argv, const std::string& cwd, const Policy& policy) {
  Strings notes;
  for (const std::string& word : argv) {
    const std::string path = resolve_path(join_path(cwd, word));
    if (!exists(path) || is_within_any(path, policy.read_roots) || is_within_any(path, policy.write_roots) ||
        is_within_any(path, policy.system_roots))
      continue;
    notes.push_back(concat(path, " is outside its sandbox; grant it with --read ",
                           is_folder(path) ? std::string_view{path} : parent_path(path)));
  }
  if (!policy.has_proxy() && is_one_of(file_name(argv[0]), {"npx", "uvx", "pipx", "pnpx", "bunx", "uv"}))
    notes.emplace_back("it has no network; to let it download, name its registry with --allow-host");
  return notes;
}

}  // namespace

Result<Outcome> Run::host(const ExecRequest& request) {
  const Server& program = *request.server;
  const Strings& argv = std::get<Strings>(request.program);
  BW_CHECK(refresh());
  if (!file_ || status() != Status::running) return fail(run_is_over(status()).detail);
  BW_TRY(const Runtime* runtime, runtime_named(runtimes_left().front(), policy_));
  const Policy policy = hosting_policy(program, policy_);
  const RunFollower follower{store_, *file_};
  OwnCounters counters{file_->counters()};
  const std::string cwd = request.cwd.empty() ? working_folder() : request.cwd;
  Launch launch{policy, counters.get(), argv, cwd, {}, request.streams, true};
  launch.has_namespaces = counters.get().wall() != Wall{RuntimeName::native, Isolation::landlock};
  BW_TRY(const Fd busy, file_->mark_busy());
  std::optional<AgentFolders> agent_folders;
  std::optional<HostGuard> guard;
  if (policy.switches.enabled) {
    const Sealing sealing = sealing_of(*runtime, policy, launch.has_namespaces);
    Strings also_sealed = sealing != Sealing::none ? agent_folders.emplace(policy).paths() : Strings{};
    also_sealed.push_back(program.config);
    BW_TRY(guard,
           HostGuard::begin(policy, sealing, also_sealed, runtime->is_native() && !launch.has_namespaces));
    launch.read_only = guard->read_only();
  }
  const auto proxy = policy.has_proxy() ? make_proxy(policy, *file_) : nullptr;
  launch.gateway = proxy.get();

  const auto account_for = [&](const Sweep& sweep) {
    if (!sweep.is_empty()) std::ranges::for_each(audit_sweep(sweep, record(), store_), program.tell);
  };
  const std::string started_at = timestamp_now();
  std::jthread minder{[&](const std::stop_token& stop) {
    sigset_t all;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, nullptr);  // They are for the program.
    for (int count = 1; !stop.stop_requested(); ++count) {
      std::this_thread::sleep_for(kPause);
      counters.reconcile();
      program.meanwhile();
      if (guard && count % kPausesPerSweep == 0) account_for(guard->sweep_meanwhile());
    }
  }};
  const Result<Ending> ending = runtime->run(launch);
  minder = {};
  counters.reconcile();
  if (guard) {
    std::ranges::for_each(guard->recovered(), account_for);
    account_for(guard->finish());
  }
  if (!ending) return tl::unexpected(ending.error());
  // The kill has its row already.
  if (status() != Status::running)
    return Outcome{.kind = Outcome::Kind::stopped, .decision = decision_from(run_is_over(status()), true)};
  Outcome outcome = outcome_of(*ending, {"mcp_server", {{"program", argv[0]}}}, argv[0]);

  if (outcome.exit_code == 0) return outcome;
  std::ranges::move(notes_on_hidden_paths(argv, cwd, policy), std::back_inserter(outcome.notes));
  if (proxy)
    std::ranges::move(notes_on_refusals(store_, policy.run_id, started_at),
                      std::back_inserter(outcome.notes));
  return outcome;
}

Decision Run::object(const Call& call, const Finding& finding, bool is_audited) {
  Decision decision = decision_from(finding, policy_.switches.enforce);
  if (is_audited) audit(call, decision);
  return decision;
}

bool Run::spend_time(std::uint64_t micros) {
  if (!file_) return true;
  const Switches& switches = policy_.switches;
  const std::uint64_t spent = file_->counters().exec_micros += micros;
  return spent < policy_.caps.exec_micros || !switches.enabled || !switches.caps || !switches.enforce;
}

}  // namespace blastwall::engine

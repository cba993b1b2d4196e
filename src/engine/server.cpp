#include "engine/server.hpp"

#include <condition_variable>
#include <csignal>

#include "base/blocked_signals.hpp"
#include "base/files.hpp"
#include "base/hash.hpp"
#include "base/path.hpp"
#include "base/shared_memory.hpp"
#include "engine/decisions.hpp"
#include "inspect/program.hpp"

namespace blastwall::engine {
namespace {

/// In this time an agent whose run a tripwire has killed can show the denial, and save it in its transcript.
constexpr std::chrono::seconds kGraceForAgent{2};

Policy policy_for(const Server& server, Policy policy) {
  if (server.lodging) return with_lodging(std::move(policy), server.lodging);
  const std::string shared =
      std::exchange(policy.scratch, concat(policy.scratch, "-", new_uuid().substr(0, 8)));
  std::ranges::replace(policy.read_roots, shared, policy.scratch);
  std::ranges::replace(policy.write_roots, shared, policy.scratch);
  std::ranges::copy(server.variables, std::back_inserter(policy.passed_variables));
  policy.server_config = server.config;
  policy.caps.exec_micros = kNoCap;
  if (server.narrow) server.narrow(policy);
  return policy;
}

}  // namespace

Result<> check_may_host(Run& run) {
  BW_CHECK(run.refresh());
  if (run.file() == nullptr || run.status() != Status::running)
    return fail(run_is_over(run.status(), run.policy().run_id).detail);
  if (run.policy().switches.transaction)
    return fail(
        "servers can't work in a transaction, because each has a sandbox of its own; leave out "
        "--transaction");
  return {};
}

ServerSandbox::ServerSandbox(const Run& run, const Server& server)
    : run_{run.live()},
      server_{server},
      runtime_{run.runtime(run.policy().runtimes.front())},
      terms_{policy_for(server, run_.policy)},
      counters_{shared_with_children<Counters>()} {
  counters_->set_wall(run_.counters.wall());
  share_counters();
}

ServerSandbox::~ServerSandbox() {
  if (!server_.lodging) return;
  counters_->status = Status::completed;
  runtime_.end_processes(live());
}

void ServerSandbox::share_counters() {
  const Status status = run_.counters.status;
  if (status != Status::running && !grace_ends_) grace_ends_ = Clock::now() + kGraceForAgent;
  if (!server_.lodging || (grace_ends_ && Clock::now() >= *grace_ends_)) counters_->status = status;
  if (server_.lodging) return;
  const std::uint64_t ours = counters_->bytes_written;
  const std::uint64_t total = run_.counters.bytes_written += ours - agreed_bytes_;
  counters_->bytes_written += total - ours;
  agreed_bytes_ = total;
}

std::jthread ServerSandbox::watch(std::function<void()> every_few_seconds) {
  constexpr std::chrono::milliseconds kPause{20};
  constexpr int kPausesPerLook = 100;
  const BlockedSignals blocked;  // They are for the program.
  return std::jthread{
      [this, pause = kPause, look = std::move(every_few_seconds)](const std::stop_token& stop) {
        std::mutex mutex;
        std::unique_lock lock{mutex};
        std::condition_variable_any stopping;
        for (int count = 1; !stopping.wait_for(lock, stop, pause, [&] { return stop.stop_requested(); });
             ++count) {
          share_counters();
          server_.meanwhile();
          if (count % kPausesPerLook == 0) look();
        }
        share_counters();
      }};
}

void charge_server_time(Run& run, std::chrono::microseconds worked) {
  if (run.file() != nullptr) run.file()->counters().exec_micros += worked.count();
}

Decision decide_on_waiting(Run& run, const std::string& tool) {
  const Policy& policy = run.policy();
  const bool has_caps = policy.switches.enabled && policy.switches.caps && policy.switches.enforce;
  if (!has_caps || run.counters().exec_micros < policy.caps.exec_micros) return {};
  Decision decision = decision_from(cap_exceeded(Cap::exec_seconds, policy.caps), true);
  run.audit({tool}, decision);
  return decision;
}

Strings notes_on_failed_server(const Launch& launch) {
  const Policy& policy = launch.run.policy;
  Strings notes;
  for (const std::string& word : launch.argv) {
    const std::string path = resolve_path(join_path(launch.cwd, word));
    if (!exists(path) || is_within_any(path, policy.read_roots) || is_within_any(path, policy.write_roots) ||
        is_within_any(path, policy.system_roots))
      continue;
    notes.push_back(concat(path, " is outside its sandbox; grant it with --read ",
                           is_folder(path) ? std::string_view{path} : parent_path(path)));
  }
  if (!policy.has_proxy() && downloads_what_it_runs(launch.argv[0]))
    notes.emplace_back("it has no network; to let it download, name its registry with --allow-host");
  return notes;
}

}  // namespace blastwall::engine

// The part of Run that chooses a runtime and raises its wall.
#include <fcntl.h>

#include "base/clock.hpp"
#include "base/files.hpp"
#include "engine/background.hpp"
#include "engine/egress.hpp"
#include "engine/run.hpp"
#include "engine/sweep_audit.hpp"
#include "workspace/guard/host_guard.hpp"

namespace blastwall::engine {

/// A run stays with the runtime that has served it.
std::vector<RuntimeName> Run::runtimes_left() const {
  const auto wall = counters().wall();
  return wall ? std::vector{wall->runtime} : policy_.runtimes;
}

/// Only a failure before anything has run leads on to the next runtime that the user has named.
Result<Ending> Run::run_in_first_that_starts(Launch& launch, Transaction* pending, Strings& notes) {
  const auto names = runtimes_left();
  Strings causes;
  for (const RuntimeName name : names) {
    Result<Ending> ending = runtime_named(name, policy_).and_then([&](const Runtime* runtime) {
      if (runtime->is_native() && is_lasting() && !launch.counters.wall()) choose_isolation();
      return run_with_best_wall(*runtime, launch, pending, notes);
    });
    if (names.size() == 1) return ending;
    // Another call of the run may have got a machine meanwhile.
    if (ending || !ran_nothing(ending.error()) ||
        launch.counters.wall().value_or(Wall{}).runtime != RuntimeName::native) {
      notes.push_back(concat(ending ? "ran in " : "That was in ", name_of(name),
                             causes.empty() ? "" : ", because of ", join(causes, "; ")));
      return ending;
    }
    causes.push_back(concat(name == RuntimeName::native ? "native: " : "", cause_of(ending.error())));
    // A machine's copy suits every runtime, and another call of the run may be working in it by now.
    if (name != RuntimeName::native) continue;
    launch.counters.set_wall({});
    if (pending != nullptr) BW_CHECK(pending->rollback());
  }
  return nothing_run(concat("no runtime could start (", join(causes, "; "), ")"), "Mend one of them");
}

/// Falls back from namespaces, and from an overlay, if the host refuses them and the policy allows.
Result<Ending> Run::run_with_best_wall(const Runtime& runtime, Launch& launch, Transaction* pending,
                                       Strings& notes) {
  if (!is_lasting() && runtime.is_native())
    launch.counters.set_wall(Wall{RuntimeName::native, policy_.isolation == Isolation::landlock
                                                           ? Isolation::landlock
                                                           : Isolation::full});
  std::string why_no_overlay;
  while (true) {
    launch.has_namespaces = launch.counters.wall() != Wall{RuntimeName::native, Isolation::landlock};
    const bool has_layers = pending != nullptr && pending->method();
    if (pending != nullptr) {
      const bool copies = policy_.switches.snapshot || !runtime.is_native() || !launch.has_namespaces ||
                          !why_no_overlay.empty();
      BW_TRY(launch.layers, pending->begin_call(copies ? Method::snapshot : Method::overlay,
                                                is_lasting() && runtime.has_sandbox(policy_)));
      if (!has_layers && !launch.has_namespaces) {
        notes.emplace_back(
            "an overlay needs namespaces, so the transaction works in a snapshot at another path; absolute "
            "paths lead to the unchanged workspace");
      } else if (!why_no_overlay.empty()) {
        notes.push_back(
            concat("the transaction works in a snapshot, because there can be no overlay: ", why_no_overlay));
      }
    }
    Result<Ending> ending = run_guarded(runtime, launch, notes);
    if (ending && pending != nullptr) BW_CHECK(pending->end_call());
    const Failure::Kind code = ending ? Fault::other : ending.error().kind;
    if (code == Failure::Kind{Fault::no_namespaces} && policy_.isolation == Isolation::automatic &&
        launch.has_namespaces && !is_lasting()) {
      why_no_namespaces_ = cause_of(ending.error());
      launch.counters.set_wall(Wall{RuntimeName::native, Isolation::landlock});
    } else if (code == Failure::Kind{Fault::no_overlay} && !has_layers && why_no_overlay.empty()) {
      why_no_overlay = cause_of(ending.error());
    } else {
      return ending;
    }
    if (pending != nullptr) BW_CHECK(pending->rollback());
  }
}

Result<Ending> Run::run_guarded(const Runtime& runtime, Launch launch, Strings& notes) {
  // In a transaction nothing reaches the host's files before the commit, which has a guard of its own.
  const Sealing sealing =
      launch.layers.empty() ? sealing_of(runtime, policy_, launch.has_namespaces) : Sealing::by_copy;
  const bool has_own_sandbox = runtime.is_native() && !is_lasting();
  BW_TRY(HostGuard guard, HostGuard::begin(policy_, sealing, {}, has_own_sandbox && !launch.has_namespaces));
  if (has_own_sandbox && launch.stands_in) guard.share_with_children();
  const auto account_for = [&](const Sweep& sweep) {
    if (!sweep.is_empty()) std::ranges::move(audit_sweep(sweep, record(), store_), std::back_inserter(notes));
  };
  // At once, because this call may be killed too.
  std::ranges::for_each(guard.recovered(), account_for);
  BackgroundMinder minder{policy_, *file_, runtime, sealing};
  if (is_lasting()) launch.minder = &minder;
  launch.read_only = guard.read_only();
  launch.notes = &notes;
  const auto proxy = policy_.has_proxy() ? make_proxy(policy_, *file_) : nullptr;
  launch.gateway = proxy.get();
  const std::string started_at = proxy ? timestamp_now() : "";
  std::optional<Sweep> swept;
  launch.when_over = [&] { swept = guard.finish(); };
  Result<Ending> ending = runtime.run(launch);
  if (const auto* exited = ending ? std::get_if<Exited>(&*ending) : nullptr;
      proxy && exited != nullptr && exited->code != 0)
    std::ranges::move(notes_on_refusals(store_, policy_.run_id, started_at), std::back_inserter(notes));
  account_for(swept ? *swept : guard.finish());
  return ending;
}

/// The calls of a run share one sandbox, so its level is found once, by trial.
void Run::choose_isolation() {
  const auto runtime = runtime_named(RuntimeName::native, policy_);
  const auto null = open_file("/dev/null", O_RDWR);
  if (!policy_.switches.enabled || !runtime || !null) return;
  if (policy_.isolation == Isolation::automatic) {
    Policy plain = policy_;
    plain.published_ports.clear();
    Counters counters;
    const auto ending = (*runtime)->run(
        {plain, counters, {"/bin/true"}, plain.workspace, {}, {null->get(), null->get(), null->get()}});
    if (!ending && ending.error().is(Fault::no_namespaces)) why_no_namespaces_ = cause_of(ending.error());
  }
  const bool is_full = policy_.isolation != Isolation::landlock && why_no_namespaces_.empty();
  file_->counters().set_wall(Wall{RuntimeName::native, is_full ? Isolation::full : Isolation::landlock});
}

/// The values of secrets are never stored, so a process must keep them for the calls to come.
Result<> Run::keep_secrets() {
  if (policy_.secrets.empty() || !policy_.has_proxy() || !policy_.switches.enabled) return {};
  BW_CHECK(egress::check_environment(policy_));
  for (const RuntimeName name : policy_.runtimes) {
    const auto runtime = runtime_named(name, policy_);
    if (!runtime) continue;
    if ((*runtime)->is_native() && !counters().wall()) choose_isolation();
    const bool has_namespaces = file_->counters().wall() != Wall{RuntimeName::native, Isolation::landlock};
    if (policy_.runtimes.size() > 1) file_->counters().set_wall({});  // The first call chooses.
    BackgroundMinder minder{
        policy_, *file_, **runtime,
        policy_.switches.transaction ? Sealing::by_copy : sealing_of(**runtime, policy_, has_namespaces)};
    const auto proxy = make_proxy(policy_, *file_);
    BW_CHECK((*runtime)->stand_by({.policy = policy_,
                                   .counters = file_->counters(),
                                   .has_namespaces = has_namespaces,
                                   .minder = &minder,
                                   .gateway = proxy.get()}));
  }
  return {};
}

}  // namespace blastwall::engine

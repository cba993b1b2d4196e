#include "engine/background.hpp"

#include "engine/decisions.hpp"
#include "engine/sweep_audit.hpp"

// Each row gets a store of its own, so that an idle run holds no connection.
namespace blastwall {

Sealing sealing_of(const Runtime& runtime, const Policy& policy, bool has_namespaces) {
  if (runtime.is_native()) return has_namespaces ? Sealing::by_mounts : Sealing::none;
  return runtime.keeps_read_only(policy) ? Sealing::by_copy : Sealing::none;
}

Finding store_is_away(std::string_view cause) {
  return {.phase = "A",
          .violation_type = "store_unavailable",
          .rule = "store.unavailable",
          .detail = concat("the run's caps and status can't be checked: ", cause),
          .hint = "Wait a little, then repeat the call. If this goes on, tell the user."};
}

Finding reason_for(Limit limit, const Policy& policy, const RunFile& run) {
  if (limit != Limit::bytes || !run.is_suspended()) return limit_reached(limit, policy.caps);
  return store_is_away("the PostgreSQL database has been away for too long, so the program was stopped");
}

/// It opens the run's file again, because this process has none of the caller's descriptors.
void BackgroundMinder::follow(bool has_processes) {
  if (!has_processes) following_.reset();
  if (!has_processes || following_ || run_.reach() == Reach::local) return;
  if (auto file = RunFile::open(policy_.state_dir, policy_.run_id, Reach::shared))
    following_.emplace(policy_.state_dir, std::move(*file));
}

void BackgroundMinder::look(bool has_processes) {
  follow(has_processes);
  if (!reaches_host_) return;
  if (guard_) {
    audit(has_processes ? guard_->sweep_meanwhile() : guard_->finish());
    if (!has_processes) guard_.reset();
  } else if (auto guard = has_processes ? HostGuard::begin(policy_, sealing_) : fail("")) {
    guard_.emplace(std::move(*guard));
    for (const Sweep& earlier : guard_->recovered()) audit(earlier);
  }
}

void BackgroundMinder::audit(const Sweep& sweep) {
  if (sweep.is_empty()) return;
  Store store{policy_.state_dir};
  audit_sweep(sweep, run_.record(), store);
}

void BackgroundMinder::on_limit(Limit limit) {
  const Json no_args = Json::object();
  const Violation violation{
      decision_from(reason_for(limit, policy_, run_), true), "bash", no_args, {{"background", true}}};
  [[maybe_unused]] const auto written = Store{policy_.state_dir}.add(run_.record(), violation);
}

}  // namespace blastwall

#include "engine/background.hpp"

#include "engine/decisions.hpp"
#include "engine/sweep_audit.hpp"
#include "engine/working_copies.hpp"
#include "inspect/languages.hpp"

// Each row gets a store of its own, so that an idle run holds no connection.
namespace blastwall {

/// It opens the run's file again, because this process has none of the caller's descriptors.
void BackgroundGuard::follow(bool has_processes) {
  if (!has_processes) following_.reset();
  if (!has_processes || following_ || run_.reach() == Reach::local) return;
  if (auto file = RunFile::open(policy_.state_dir, policy_.run_id, Reach::shared))
    following_.emplace(policy_.state_dir, std::move(*file));
}

/// False if the run has no working copy.
bool BackgroundGuard::tend_copy(bool has_processes) {
  if (history_ == nullptr) return false;
  WorkingCopy copy{policy_, *history_, 0};
  if (!copy.exists()) return false;
  if (has_processes) return true;
  copy.bring_out();
  Store store{policy_.state_dir};
  leave_notes(policy_, account_for_copy(copy, run_.record(), store));
  return true;
}

void BackgroundGuard::look(Sealing sealing, bool has_processes) {
  follow(has_processes);
  // Programs that work on a copy of the host's files need no guard.
  if (sealing == Sealing::by_copy || (!guard_ && tend_copy(has_processes))) return;
  if (guard_) {
    audit(has_processes ? guard_->sweep_meanwhile() : guard_->finish());
    if (!has_processes) guard_.reset();
  } else if (auto guard =
                 has_processes
                     ? HostGuard::begin(policy_, policy_.switches.transaction ? Sealing::by_copy : sealing)
                     : fail("")) {
    guard_.emplace(std::move(*guard));
    for (const Sweep& earlier : guard_->recovered()) audit(earlier);
  }
}

void BackgroundGuard::audit(const Sweep& sweep) {
  if (sweep.is_empty()) return;
  Store store{policy_.state_dir};
  audit_sweep(sweep, run_.record(), store);
}

void BackgroundGuard::on_limit(Limit limit) {
  const Json no_args = Json::object();
  const Violation violation{
      decision_from(reason_for(limit, policy_, run_), true), kCommandTool, no_args, {{"background", true}}};
  [[maybe_unused]] const auto written = Store{policy_.state_dir}.add(run_.record(), violation);
}

}  // namespace blastwall

#include "engine/background.hpp"

#include "engine/decisions.hpp"
#include "inspect/languages.hpp"
#include "workspace/working_copy/leftovers.hpp"
#include "workspace/working_copy/working_copy.hpp"

// Each row gets a store of its own, so that an idle run holds no connection.
namespace blastwall {

/// It opens the run's file again, because this process has none of the caller's descriptors.
void BackgroundWatch::follow(bool has_processes) {
  if (!has_processes) following_.reset();
  if (!has_processes || following_ || run_.reach() == Reach::local) return;
  if (auto file = RunFile::open(policy_.state_dir, policy_.run_id, Reach::shared))
    following_.emplace(policy_.state_dir, std::move(*file));
}

void BackgroundWatch::look(bool has_processes) {
  follow(has_processes);
  if (history_ == nullptr || has_processes) return;
  WorkingCopy copy{policy_, *history_, 0};
  if (!copy.exists()) return;
  copy.bring_out();
  leave_notes(policy_, copy.take_notes());
}

const Policy* BackgroundWatch::widened() {
  latest_ = grants_.latest();
  return latest_ == adopted_ ? nullptr : latest_.get();
}

void BackgroundWatch::adopt() {
  adopted_ = latest_;
  terms_.replace(*latest_);
}

void BackgroundWatch::on_limit(Limit limit) {
  const Json no_args = Json::object();
  const Violation violation{
      decision_from(reason_for(limit, policy_, run_), true), kCommandTool, no_args, {{"background", true}}};
  [[maybe_unused]] const auto written = Store{policy_.state_dir}.add(run_.record(), violation);
}

}  // namespace blastwall

#include "engine/working_copies.hpp"

#include "engine/sweep_audit.hpp"
#include "policy/settings.hpp"

namespace blastwall {

Strings account_for_copy(WorkingCopy& copy, const RunRecord& run, Store& store) {
  CopyNews news = copy.take_news();
  for (const Sweep& sweep : news.sweeps) {
    if (!sweep.is_empty()) std::ranges::move(audit_sweep(sweep, run, store), std::back_inserter(news.notes));
  }
  return std::move(news.notes);
}

Strings notes_left_by_copies() {
  const auto state_dir = state_folder();
  return state_dir ? take_leftover_notes(*state_dir) : Strings{};
}

}  // namespace blastwall

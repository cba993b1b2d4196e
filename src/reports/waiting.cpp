#include "reports/waiting.hpp"

#include "engine/transactions.hpp"

namespace blastwall {

Strings ids_in(const Waits& waits) {
  Strings ids;
  for (const auto& waiting : waits) ids.push_back(waiting.first);
  return ids;
}

bool has_changed_layers(const std::string& run_id) {
  const auto run = engine::Run::open(run_id);
  return run && engine::has_pending_changes(**run);
}

Result<Waits> runs_that_wait(Store& store, const Filter& filter, const PendingProbe& has_changed) {
  // Their rows say that they are running until then.
  BW_CHECK(store.archive_single_calls());
  const Strings with_layers = pending_transactions(store.state_dir());
  Waits waits;
  BW_CHECK(store.each_wait(filter, with_layers, [&](const std::string& run_id, const std::string& cause) {
    waits[run_id].insert(cause);
  }));
  // Only the replica that has the layers can tell whether they are empty.
  for (const std::string& id : with_layers) {
    const auto found = waits.find(id);
    if (found == waits.end() || has_changed(id)) continue;
    found->second.erase("commit");
    if (found->second.empty()) waits.erase(found);
  }
  return waits;
}

}  // namespace blastwall

#pragma once

#include <functional>

#include "engine/run.hpp"
#include "workspace/guard/host_guard.hpp"
#include "workspace/transaction/transaction.hpp"

namespace blastwall {

/// A run's transaction covers what it may write of the workspace and of its git data.
[[nodiscard]] Result<TransactionPlace> transaction_place(const Policy& policy, bool ends_with_handle);
/// Commits, and sets aside what the changes would have the host run. `report` turns each sweep into notes.
[[nodiscard]] Result<Applied> commit_guarded(Transaction& transaction, const Policy& policy,
                                             const std::function<Strings(const Sweep&)>& report);
/// A line for each of the first few.
[[nodiscard]] Strings conflicts_of(const Applied& applied);
/// Finishes or takes back what a crash left half done, and returns notes for the user.
[[nodiscard]] Strings recover_from_crashes();

namespace engine {
inline Result<std::vector<Change>> pending_changes(const Run& run, const Progress& progress) {
  return run.changes(progress);
}
inline Result<std::optional<Applied>> commit(Run& run, const Progress& progress) {
  return run.commit(progress);
}
inline Result<> rollback(Run& run, const Progress& progress) { return run.rollback(progress); }
inline Result<Applied> undo(Run& run, const Progress& progress) { return run.undo(progress); }
inline bool has_pending_changes(const Run& run) { return run.has_pending_changes(); }
inline std::string pending_version_of(const Run& run, const std::string& path) {
  return run.pending_version_of(path);
}
}  // namespace engine

}  // namespace blastwall

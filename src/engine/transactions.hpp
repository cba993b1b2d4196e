#pragma once

#include "engine/run.hpp"
#include "workspace/transaction/transaction.hpp"

namespace blastwall {

/// A run's transaction covers what it may write of the workspace and of its git data.
[[nodiscard]] Result<TransactionPlace> transaction_place(const Policy& policy, bool ends_with_handle);
/// A working copy covers all the `roots` that are files or folders.
[[nodiscard]] Result<TransactionPlace> copy_place(const Policy& policy, Strings roots, bool ends_with_handle);
/// Commits all but what the guard holds back.
[[nodiscard]] Result<Applied> commit_guarded(Transaction& transaction, const Policy& policy);
/// A line for each of the first few.
[[nodiscard]] Strings conflicts_of(const Applied& applied);
/// Finishes or takes back what a crash left half done, and returns notes for the user.
[[nodiscard]] Strings recover_from_crashes();
/// What the working copies of all workspaces have left for the user to hear.
[[nodiscard]] Strings notes_left_by_copies();

}  // namespace blastwall

// These fail for a run without a transaction. Those that change anything end the run's background processes.
namespace blastwall::engine {

/// No call can start while the descriptor is open, and the background processes are ended.
[[nodiscard]] Result<Fd> stop_all_writers(Run& run);
[[nodiscard]] Result<std::vector<Change>> pending_changes(const Run& run, const Progress& progress);
/// Nothing if the run was killed.
[[nodiscard]] Result<std::optional<Applied>> commit(Run& run, const Progress& progress);
[[nodiscard]] Result<> rollback(Run& run, const Progress& progress);
[[nodiscard]] Result<Applied> undo(Run& run, const Progress& progress);
/// What has become of a killed run's changes.
[[nodiscard]] std::string note_on_killed(const Run& run);
[[nodiscard]] bool has_pending_changes(const Run& run);
/// Where the host can read what the run has at this path. Empty if the run has left no plain file there.
[[nodiscard]] std::string pending_version_of(const Run& run, const std::string& path);

}  // namespace blastwall::engine

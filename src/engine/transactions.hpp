#pragma once

#include <functional>

#include "policy/policy.hpp"
#include "workspace/host_guard.hpp"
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

}  // namespace blastwall

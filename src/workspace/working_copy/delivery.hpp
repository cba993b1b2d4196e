#pragma once

#include <vector>

#include "policy/change_keeper.hpp"
#include "policy/policy.hpp"
#include "workspace/transaction/ledger.hpp"

namespace blastwall {

/// Whose changes are brought out, and who is told of them.
struct Destination {
  const Policy& policy;
  const ChangeKeepers& history;
  std::uint64_t call = 0;
  Progress progress;
};

struct Delivered {
  bool has_set_aside = false;  ///< The copy lacks the host's version of some paths.
  bool has_postponed = false;  ///< Some changes are still only in the copy.
};

/// Applies a working copy's changes to the host, through history and the guard. Where a change meets a
/// conflict or can't be made, the host's version stays and the sandbox's is set aside. The caller has locked
/// the copy.
[[nodiscard]] Result<Delivered> deliver(Disk& disk, Ledger& ledger, const Destination& destination,
                                        Strings& notes);

}  // namespace blastwall

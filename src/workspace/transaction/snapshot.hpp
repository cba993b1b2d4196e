#pragma once

#include "workspace/transaction/ledger.hpp"

namespace blastwall {

/// Copies each root whole, mounts beneath it too, and gives every path a base. If there is a copy already, it
/// follows the root wherever the agent has changed nothing. The ledger must have all its bases.
[[nodiscard]] Result<> update_snapshot(Disk& disk, Ledger& ledger, const Progress& progress);

}  // namespace blastwall

#pragma once

#include "workspace/transaction/ledger.hpp"

namespace blastwall {

/// Copies each root whole, mounts beneath it too, and gives every path a base.
[[nodiscard]] Result<> make_snapshot(Disk& disk, Ledger& ledger, const Progress& progress);

}  // namespace blastwall

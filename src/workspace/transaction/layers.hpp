#pragma once

#include "workspace/transaction/ledger.hpp"

namespace blastwall {

/// Makes the layers of a place in `folder`, which the caller has locked, and last of all their ledger.
[[nodiscard]] Result<Ledger> make_layers(Disk& disk, const std::string& folder, const TransactionPlace& place,
                                         Method method, const Progress& progress);

}  // namespace blastwall

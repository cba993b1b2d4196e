#pragma once

#include "inspect/sql/tokens.hpp"

namespace blastwall::sql {

/// Whether a condition holds for every row, as `1=1` and `id = 7 OR TRUE` do.
[[nodiscard]] bool is_always_true(Tokens condition, Budget& budget);

}  // namespace blastwall::sql

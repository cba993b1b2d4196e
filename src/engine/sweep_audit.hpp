#pragma once

#include "store/store.hpp"
#include "workspace/guard/host_guard.hpp"

namespace blastwall {

/// For the user: what was set aside and where, and what is no longer read-only.
[[nodiscard]] Strings notes_on(const Sweep& sweep);
/// Writes a row for what was set aside and one for what was unsealed, and returns the notes. `run`
/// takes the rows of a run that is unknown.
Strings audit_sweep(const Sweep& sweep, const RunRecord& run, Store& store);

}  // namespace blastwall

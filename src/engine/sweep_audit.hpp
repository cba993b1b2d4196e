#pragma once

#include "store/store.hpp"
#include "workspace/host_guard.hpp"

namespace blastwall {

/// For the user: what was set aside, and where.
[[nodiscard]] Strings notes_on(const Sweep& sweep);
/// For the user: what they replaced while a sandbox stood. Its changes can't be told from theirs.
[[nodiscard]] Strings notes_on_lifted_seals(const HostGuard& guard);
/// Writes a row if anything was set aside, and returns the notes. `run` takes the row of a run that is
/// unknown.
Strings audit_sweep(const Sweep& sweep, const RunRecord& run, Store& store);

}  // namespace blastwall

#pragma once

#include "store/store.hpp"
#include "workspace/working_copy/leftovers.hpp"
#include "workspace/working_copy/working_copy.hpp"

namespace blastwall {

/// Takes a copy's news, audits what the guard has set aside, and returns notes for the user.
[[nodiscard]] Strings account_for_copy(WorkingCopy& copy, const RunRecord& run, Store& store);
/// What the copies of all workspaces have left for the user to hear.
[[nodiscard]] Strings notes_left_by_copies();

}  // namespace blastwall

#pragma once

#include "workspace/transaction/ledger.hpp"

namespace blastwall {

/// Makes the upper and work folders, and the base of each root.
[[nodiscard]] Result<> make_overlay(Disk& disk, Ledger& ledger);

/// Opens the git indexes of these roots. Git replaces an index and never edits it, so this preserves them.
[[nodiscard]] ByPath<Fd> hold_git_indexes(const Strings& roots);

/// Gives a base to each path that the agent has touched since the last survey. Looks at no other path of a
/// root.
[[nodiscard]] Result<> survey_overlay(Disk& disk, Ledger& ledger, const ByPath<Fd>& held_indexes,
                                      const Progress& progress);

[[nodiscard]] inline bool is_whiteout(const Stamp& stamp) {
  return S_ISCHR(stamp.mode) && stamp.device_number == 0;
}

}  // namespace blastwall

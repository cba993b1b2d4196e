#pragma once

#include "workspace/transaction/ledger.hpp"

namespace blastwall {

/// Makes the upper and work folders, and the base of each root.
[[nodiscard]] Result<> make_overlay(Disk& disk, Ledger& ledger);

/// Opens the git indexes of these roots. Git replaces an index and never edits it, so this preserves them.
[[nodiscard]] ByPath<Fd> hold_git_indexes(const Strings& roots);

/// Gives a base to each path that the agent has touched since the last survey. Lists only the open folders
/// whose entries have changed. `now` comes from next_file_time(); with 0, the next survey lists them again.
[[nodiscard]] Result<> survey_overlay(Disk& disk, Ledger& ledger, std::int64_t now,
                                      const ByPath<Fd>& held_indexes, const Progress& progress);

/// Removes the overlay's files that hold nothing of the agent's and hide someone else's later version. The
/// overlay must have been surveyed, and must not be mounted.
[[nodiscard]] Result<> drop_outdated_copies(Disk& disk, Ledger& ledger);

/// Whether the agent has only opened, touched or refreshed the file at `source`, whose stamp is `after`.
[[nodiscard]] bool is_mere_copy(Disk& disk, const std::string& source, const Stamp& after, const Base& base);

[[nodiscard]] inline bool is_whiteout(const Stamp& stamp) {
  return S_ISCHR(stamp.mode) && stamp.device_number == 0;
}

}  // namespace blastwall

#pragma once

#include <string>

#include "workspace/transaction/applier.hpp"

namespace blastwall {

/// Tidies up after a plan that is done, takes back any other, and ends its journal. It goes by what it finds
/// on disk, so it can itself be stopped and run again.
[[nodiscard]] Result<> finish_or_revert(Disk& disk, const Shelf& shelf, const Plan& plan,
                                        const ApplyHooks& hooks, Strings& notes);

/// Settles the journal of a process that died, if there is one. The caller holds the shelf's lock.
[[nodiscard]] Result<Strings> recover(const Shelf& shelf, const ApplyHooks& hooks);

/// Puts `incoming` at `path`, and returns where the earlier one is: at `incoming`, or at `spare` if the file
/// system can't exchange names.
[[nodiscard]] Result<std::string> exchange(Disk& disk, const std::string& incoming, const std::string& path,
                                           const std::string& spare);

/// Takes a folder's attributes from `from` to `to`. False if someone else has changed or removed it.
[[nodiscard]] Result<bool> edit_folder(Disk& disk, const std::string& path, const Attributes& from,
                                       const Attributes& to);

}  // namespace blastwall

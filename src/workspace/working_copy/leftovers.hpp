#pragma once

#include <span>

#include "policy/policy.hpp"
#include "workspace/transaction/ledger.hpp"
#include "workspace/transaction/shelf.hpp"

// What a working copy leaves behind: versions that didn't reach the host, and notes that nobody has heard.
namespace blastwall {

/// In a copy's folder. Each handle that has the copy open shares a lock on it.
inline constexpr std::string_view kUsersFile = "/users";
/// In a copy's folder, if no call will open the copy again.
inline constexpr std::string_view kEndsWithUsersFile = "/lifeline";

[[nodiscard]] std::string copy_folder(const Shelf& shelf, const Policy& policy);

/// Moves the sandbox's version of each change into `set-aside/`, and says so. Each change's `conflict` is
/// the reason.
[[nodiscard]] Result<> set_aside_versions(Disk& disk, const Shelf& shelf, const Ledger& ledger,
                                          std::span<const Change> changes, Strings& notes);
/// Sets aside the changes in a copy that the caller has locked, and then removes it.
[[nodiscard]] Result<> salvage(const Shelf& shelf, const std::string& folder, Strings& notes);

/// Keeps notes from a process that has no user, for take_leftover_notes().
void leave_notes(const Policy& policy, const Strings& notes);
/// Salvages the copies whose process was killed, and returns what the user hasn't heard yet. An empty
/// `workspace` stands for all of them.
[[nodiscard]] Strings take_leftover_notes(const std::string& state_dir, const std::string& workspace = "");

}  // namespace blastwall

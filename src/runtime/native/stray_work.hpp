#pragma once

#include <optional>
#include <span>
#include <string>

#include "base/fd.hpp"
#include "wall/plan/spec.hpp"

// Work that a call has put into a private folder, as `git worktree add ../x` does, seems to be on the host
// and goes with the sandbox. These tell the user, and keep a copy.
namespace blastwall::native {

/// The private folders to look in, as the sandbox sees them: home, and the one around the workspace.
[[nodiscard]] Strings folders_for_stray_work(const wall::Spec& spec);
/// Those folders in that order, where they are on disk. Init hands out the ones that are in memory.
[[nodiscard]] std::vector<Fd> open_folders_for_stray_work(const wall::Spec& spec);

/// Copies the work into the state folder, once the sandbox's processes have ended. Returns a note on it.
std::optional<std::string> set_aside_stray_work(const wall::Spec& spec, std::span<const Fd> folders);
/// For a sandbox that lasts. Each path is named once.
[[nodiscard]] std::optional<std::string> note_on_new_stray_work(const wall::Spec& spec);

}  // namespace blastwall::native

#pragma once

#include <functional>
#include <span>
#include <string>

#include "base/fd.hpp"
#include "wall/plan/spec.hpp"

// Work that a call has put into a private folder, as `git worktree add ../x` does, seems to be on the host
// and goes with the sandbox. These tell the user.
namespace blastwall::native {

using NoteTaker = std::function<void(std::string)>;

/// The private folders to look in, as the sandbox sees them: home, and the one around the workspace.
[[nodiscard]] Strings folders_for_stray_work(const wall::Spec& spec);

/// For folders in memory, which init has opened in that order.
void note_stray_work(const wall::Spec& spec, std::span<const Fd> folders, const NoteTaker& note);
/// For folders on disk. Each path is named once in a run.
void note_stray_work_on_disk(const wall::Spec& spec, const NoteTaker& note);

}  // namespace blastwall::native

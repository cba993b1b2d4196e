#pragma once

#include "policy/change_guard.hpp"
#include "wall/broker/caller.hpp"
#include "wall/plan/file_view.hpp"

namespace blastwall::wall {

/// A place, and what the sandbox may do there.
struct Site : Place {
  std::string path;
  const Mount* mount = nullptr;  ///< Null unless the broker makes changes here.
  Care care = Care::none;

  bool is_kept() const { return mount != nullptr && mount->is_kept; }
  /// The kernel keeps it in place only against callers in the sandbox's own mount namespace.
  bool is_mount_point() const { return status && (status->stx_attributes & STATX_ATTR_MOUNT_ROOT) != 0; }
};

/// Opens a file anew. It also reaches one that was opened with O_PATH.
[[nodiscard]] inline Fd reopen(const Fd& file, int flags) {
  return Fd{open(path_through_proc(file).c_str(),
                 (flags & ~(O_CREAT | O_EXCL | O_TRUNC | O_NOFOLLOW)) | O_CLOEXEC | O_NOCTTY)};
}

}  // namespace blastwall::wall

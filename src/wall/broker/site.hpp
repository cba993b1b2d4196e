#pragma once

#include "policy/change_guard.hpp"
#include "policy/project_secrets.hpp"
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

/// A link is offered to the guard even where a file or a folder is not.
[[nodiscard]] inline bool is_guarded(const Site& site, bool is_link) {
  return is_offered(site.care) || (site.care == Care::way && is_link);
}

/// A person may yet put a secret there, which another name would show.
[[nodiscard]] inline bool is_for_secrets(const Site& site) {
  return site.is_kept() && secret_name_of(file_name(site.path)) == SecretName::assignments;
}

/// Opens a file anew. It also reaches one that was opened with O_PATH.
[[nodiscard]] inline Fd reopen(const Fd& file, int flags) {
  return Fd{open(path_through_proc(file).c_str(),
                 (flags & ~(O_CREAT | O_EXCL | O_TRUNC | O_NOFOLLOW)) | O_CLOEXEC | O_NOCTTY)};
}

}  // namespace blastwall::wall

#pragma once

#include "wall/plan/file_view.hpp"

// Nothing here allocates: it runs in a clone of a process that may have had threads.
namespace blastwall::wall {

/// Makes `mount.tree`, a detached copy of the host source that passes no mount back to the host.
[[nodiscard]] bool copy_host_tree(Mount& mount) noexcept;
/// Shows the owners in `mount.tree` as that user namespace maps them.
[[nodiscard]] bool map_owners(const Mount& mount, const Fd& user_namespace) noexcept;

/// Makes the sandbox's own file system, of at most `size` bytes, and lays it over the host's root.
/// Until enter_root, relative paths lead into it and absolute ones into the host's.
[[nodiscard]] Fd make_root(const char* size, const char* inodes) noexcept;
[[nodiscard]] bool create_node(const Fd& root, const Node& node) noexcept;
[[nodiscard]] bool attach(const Fd& root, Mount& mount) noexcept;
/// Makes the root read-only and this process's own, and lets go of the host's.
[[nodiscard]] bool enter_root(const Fd& root) noexcept;

/// Takes a scaffold out of the view. Call it after the last `attach`.
[[nodiscard]] bool detach(const Mount& mount) noexcept;
/// Inside the view: makes the caches' overlays forget what they have looked up, so that they show what the
/// user and other runs have changed.
void refresh_caches(const FileView& view) noexcept;
/// Inside the view: whether this mask or bind is in place, or has nothing to protect.
[[nodiscard]] bool is_attached(const Mount& mount) noexcept;
/// From inside a view that is in use.
[[nodiscard]] bool lay_cover(const Cover& cover, bool is_writable) noexcept;

}  // namespace blastwall::wall

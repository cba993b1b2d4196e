#pragma once

#include <memory>
#include <ranges>
#include <string>
#include <vector>

#include "base/fd.hpp"
#include "base/path.hpp"
#include "wall/plan/environment.hpp"
#include "wall/plan/spec.hpp"

namespace blastwall::wall {

/// Something to create on the sandbox's own memory file system.
struct Node {
  enum class Kind { folder, file, link };
  Kind kind = Kind::folder;
  std::string path;
  std::string content;  ///< A file's text, or a link's target.
  mode_t mode = 0755;
  bool replaces = false;  ///< On disk: what an earlier sandbox has left at its path gives way.
};

struct Mount {
  /// Of several on one target, the later kind lies on top.
  enum class Kind {
    tmpfs,    ///< A part of the sandbox's own memory file system.
    on_disk,  ///< A part of the sandbox's private folder on the host's disk.
    mask,     ///< An empty file or folder that hides a secret.
    host,     ///< A part of the host.
    cache,    ///< A part of a scaffold. If it can't be mounted, the sandbox does without.
    overlay,  ///< Over the scaffolds at `source`, `upper` and `work`.
    bind,     ///< The target, bound onto itself. As a mount point it can't be renamed or removed.
    cover,    ///< A file with placeholders, or an empty one, over a file in a grant.
    proc,
    devpts,
  };
  Kind kind = Kind::host;
  std::string target;
  std::string source;
  bool is_writable = false;
  bool is_folder = true;
  bool is_device = false;
  bool is_fixed = false;     ///< Only root can change its path, so it is mounted without a check for links.
  bool is_users = false;     ///< It holds the user's files, so the sandbox must count as their owner.
  bool is_scaffold = false;  ///< Needed only while the view is built.
  bool is_kept = false;      ///< History must hear of each change to it.
  /// Only the file broker may change it. A right in Landlock holds for all mounts beneath, so this is also
  /// set above a mount that is kept.
  bool is_brokered = false;
  bool is_watched = false;  ///< It shows what the sandbox writes to its caches.
  std::string upper;        ///< Of a cache: the scaffold of its overlay, if it has one.
  std::string work;
  std::string changes;  ///< Where an overlay's upper folder stays to be seen, read-only.
  /// Of a cache: the source to take if its overlay has failed. Of that overlay: the file to make then.
  std::string fallback;
  Fd tree;  ///< The detached copy of a host source, once made.

  bool is_from_host() const { return kind == Kind::host || kind == Kind::on_disk; }
};

class CacheLease;
struct HostSurvey;

/// The files that a sandbox sees: an empty read-only root, with only these in it.
struct FileView {
  std::vector<Node> nodes;       ///< Parents first.
  std::vector<Mount> mounts;     ///< Parents first.
  std::vector<Node> disk_nodes;  ///< Those in the private folder on disk, by their paths on the host.
  std::vector<Cover> covers;     ///< Those among the mounts.
  std::string shared_memory;     ///< With no namespaces: the folder that stands for /dev/shm.
  std::shared_ptr<CacheLease> caches;

  /// The mount that decides what may be done at a path, if there is one. Allocates nothing.
  [[nodiscard]] const Mount* mount_at(std::string_view path) const noexcept {
    for (const Mount& mount : std::views::reverse(mounts)) {
      const bool is_on_top = mount.kind == Mount::Kind::bind || mount.kind == Mount::Kind::cover;
      if (!is_on_top && is_within(path, mount.target)) return &mount;
    }
    return nullptr;
  }
  void mark_kept(const Spec& spec);
};

inline constexpr const char* kInputPath = "/.blastwall/input";
/// An empty folder, where a new cover is mounted while it is made.
inline constexpr const char* kCoverBench = "/.blastwall/bench";

/// A folder of which a sandbox has its own, and the name of that in the private folder on disk.
struct PrivatePlace {
  std::string target;
  std::string_view name;

  bool operator==(const PrivatePlace&) const = default;
};
[[nodiscard]] std::vector<PrivatePlace> private_places(const Policy& policy);

struct ViewOptions {
  const Account* account = nullptr;
  std::string input_file;      ///< A host file to offer at kInputPath, or empty.
  std::string private_folder;  ///< Empty: the private places are in memory.
  bool is_host_root = false;
  std::vector<Node> made_files;
  Strings tools_without_users_cache;
  std::shared_ptr<CacheLease> caches;
};

/// Looks at single paths; walks no tree.
[[nodiscard]] FileView plan_file_view(const Spec& spec, const ViewOptions& options);
[[nodiscard]] FileView plan_file_view(const Spec& spec, const ViewOptions& options, const HostSurvey& host);
/// The masks and binds that the view of a lasting run needs as things stand now.
[[nodiscard]] std::vector<Mount> plan_guards(const Spec& spec);

}  // namespace blastwall::wall

#pragma once

#include <string>
#include <vector>

#include "base/fd.hpp"
#include "runtime/environment.hpp"
#include "runtime/runtime.hpp"

namespace blastwall::native {

/// Something to create on the sandbox's own memory file system.
struct Node {
  enum class Kind { folder, file, link };
  Kind kind = Kind::folder;
  std::string path;
  std::string content;  ///< A file's text, or a link's target.
  mode_t mode = 0755;
};

struct Mount {
  /// Of several on one target, the later kind lies on top.
  enum class Kind {
    own,    ///< A part of the sandbox's own file system.
    cover,  ///< An empty file or folder of the same, over something secret.
    host,   ///< A part of the host.
    pin,    ///< What is there already. As a mount point it can't be renamed or removed.
    seal,   ///< What is there already, read-only.
    proc,
    devpts,
  };
  Kind kind = Kind::host;
  std::string target;
  std::string source;
  bool is_writable = false;
  bool is_folder = true;
  bool is_device = false;
  bool is_fixed = false;  ///< Only root can change its path, so it is safe to mount the quick way.
  bool is_users = false;  ///< It holds the user's files, so the sandbox must count as their owner.
  Fd tree;                ///< The detached copy of a host source, once made.
};

/// The files that a sandbox sees: an empty read-only root, with only these in it.
struct FileView {
  std::vector<Node> nodes;    ///< Parents first.
  std::vector<Mount> mounts;  ///< Parents first.
};

inline constexpr const char* kInputPath = "/.blastwall/input";

/// `input_file` is a host file to offer at kInputPath, or empty. Looks at single paths; walks no tree.
[[nodiscard]] FileView plan_file_view(const Launch& launch, const Account& account,
                                      const std::string& input_file, bool is_host_root);

}  // namespace blastwall::native

#pragma once

#include <vector>

#include "wall/plan/file_view.hpp"

namespace blastwall::wall {

inline constexpr const char* kGitConfigFile = "/etc/gitconfig";
inline constexpr const char* kGitIgnoreFile = "/etc/gitignore";

/// What a sandbox has of /etc, /dev and /sys, and the files in its private home.
struct SystemFiles {
  struct Part {
    std::string path;
    bool is_folder = false;
    bool is_device = false;
  };
  std::vector<Part> from_host;
  Strings link_targets;  ///< What the made links lead to, outside the system folders.
  std::vector<Node> made;
};

[[nodiscard]] SystemFiles system_files(const Policy& policy, const Account& account);

}  // namespace blastwall::wall

#pragma once

#include <vector>

#include "runtime/native/file_view.hpp"

namespace blastwall::native {

inline constexpr const char* kGitConfigFile = "/etc/gitconfig";
inline constexpr const char* kGitIgnoreFile = "/etc/gitignore";

/// What a sandbox has of /etc, /dev and /sys, and the files in its private home.
struct SystemFiles {
  Strings from_host;
  std::vector<Node> made;
};

[[nodiscard]] SystemFiles system_files(const Policy& policy, const Account& account);

}  // namespace blastwall::native

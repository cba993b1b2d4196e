#pragma once

#include <optional>
#include <string>

namespace blastwall {

struct Repository {
  std::string top;         ///< The folder that holds `.git`.
  std::string git_dir;     ///< This work tree's own git data.
  std::string common_dir;  ///< The data that all work trees share. Often the same folder.
};

/// The repository that `workspace` is in. An agent can write a `.git` file, so one counts only if the
/// repository it names points back at it. A repository at or above `home` is not looked for.
[[nodiscard]] std::optional<Repository> find_repository(const std::string& workspace,
                                                        const std::string& home);

/// The resolved path that a file such as `.git` or `commondir` holds after `prefix`, or empty.
[[nodiscard]] std::string read_git_pointer(const std::string& file, std::string_view prefix = "");

}  // namespace blastwall

#pragma once

#include <chrono>
#include <string>

#include "base/error.hpp"
#include "policy/policy.hpp"

namespace blastwall {

struct GitAnswer {
  bool has_succeeded = false;
  std::string output;  ///< What came in time, also after a failure.
};

/// Whether a sandbox could change what this absolute path leads to.
[[nodiscard]] bool is_open_to_sandbox(const std::string& path, const Strings& write_roots);

/// The folders of a PATH in which no sandbox could have put a program.
[[nodiscard]] Strings trusted_folders(const Policy& policy, std::string_view search_path);

/// Whether a shell command names a file or a program that a sandbox could change.
[[nodiscard]] bool leads_to_sandbox(const Policy& policy, std::string_view command);

/// Asks the host's git about a repository, outside any wall. The program is never one that a sandbox could
/// have put on PATH, and it fetches nothing and starts no other program.
[[nodiscard]] GitAnswer ask_git(const Policy& policy, const Strings& arguments, std::string_view input = {},
                                std::chrono::seconds patience = std::chrono::seconds{10});

/// Runs one of the user's programs outside any wall, with no terminal. It has the user's environment and
/// `variables`, less what would lead it to a repository or to a file that a sandbox can write.
[[nodiscard]] GitAnswer ask_users_program(const Policy& policy, Strings argv, std::string_view input,
                                          std::chrono::seconds patience, Strings variables = {});

}  // namespace blastwall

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

/// Asks the host's git about a repository, outside any wall. The program is never one that a sandbox could
/// have put on PATH, and it fetches nothing and starts no other program.
[[nodiscard]] GitAnswer ask_git(const Policy& policy, const Strings& arguments, std::string_view input = {},
                                std::chrono::seconds patience = std::chrono::seconds{10});

}  // namespace blastwall

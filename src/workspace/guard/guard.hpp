#pragma once

#include <memory>

#include "policy/change_guard.hpp"
#include "workspace/guard/held_files.hpp"

namespace blastwall::guard {

/// Leaves these files to a person, and returns what to tell the user.
using Proposer = std::function<std::string(const std::vector<HeldFile>& files)>;

struct Setup {
  const Policy& policy;
  Proposer propose;
};

/// Making one costs nothing until it is asked.
[[nodiscard]] std::unique_ptr<ChangeGuard> open(const Setup& setup, ChangeKeeper& keeper);

/// "a, b and 3 more", relative to the workspace.
[[nodiscard]] std::string names_of(const std::vector<HeldFile>& files, const std::string& workspace);

}  // namespace blastwall::guard

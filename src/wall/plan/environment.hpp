#pragma once

#include <sys/types.h>

#include <string>

#include "base/process.hpp"
#include "policy/policy.hpp"

namespace blastwall {

/// The account that this process runs as.
struct Account {
  std::string user;
  std::string group;
  std::string full_name;
};
[[nodiscard]] Account current_account();

/// A sandbox's environment as NAME=value, built from a short list and the variables that the policy passes.
[[nodiscard]] Strings sandbox_environment(const Policy& policy, const Account& account,
                                          const std::string& cwd);

/// The part of it that makes sense in an image, which has programs of its own.
[[nodiscard]] Strings portable_environment(const Policy& policy);

/// Read without changing it, which other threads would notice.
[[nodiscard]] mode_t current_umask();

}  // namespace blastwall

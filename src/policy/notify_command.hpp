#pragma once

#include <string>

#include "base/error.hpp"
#include "policy/policy.hpp"

// The policy's `notify` command runs on the host, so nothing that it runs may lie where the run can write.
namespace blastwall {

/// The words with their files as absolute paths, relative ones starting at the policy file. Empty if the
/// program is missing.
[[nodiscard]] Strings located_notify_command(const Policy& policy, Strings words);
/// Fails if the run can change the program, its interpreter or a file that an argument names.
[[nodiscard]] Result<> check_notify_command(const Policy& policy);

}  // namespace blastwall

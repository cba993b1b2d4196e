#pragma once

#include <map>
#include <string>

#include "policy/policy.hpp"

namespace blastwall {

/// Sets the policy's `login_hosts` from its allowed hosts. It is called again after a person allows more.
void add_logins(Policy& policy);

/// The hosts from which each of npm, pnpm, yarn, pip, uv, go, cargo, maven and gradle takes packages, as
/// entries of `allowed_hosts`: those that the user's settings name, and the public ones unless the settings
/// replace them.
[[nodiscard]] std::map<std::string, Strings> registry_hosts(const Policy& policy);

/// Cargo and yarn look for settings in each folder above a project, and stop at a file that they can't open.
/// These are the user's own files that they would meet.
[[nodiscard]] Strings settings_above_workspace(const Policy& policy);

/// The files of certificates that the settings of npm, pip, cargo and git name, such as a company's.
[[nodiscard]] Strings authorities_in_settings(const Policy& policy);

/// Whether the user's settings tell git to sign commits or tags.
[[nodiscard]] bool wants_signing(const Policy& policy);

}  // namespace blastwall

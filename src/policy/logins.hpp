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

/// The hidden files that a tool would stop at, if it couldn't open them: those that cargo and yarn look for
/// in each folder above a project, and those of installations.
[[nodiscard]] Strings settings_above_workspace(const Policy& policy);

/// The files of certificates that the settings of npm, pip, cargo and git name, such as a company's.
[[nodiscard]] Strings authorities_in_settings(const Policy& policy);

}  // namespace blastwall

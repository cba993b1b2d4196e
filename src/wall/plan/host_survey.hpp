#pragma once

#include <optional>

#include "policy/policy.hpp"
#include "wall/plan/environment.hpp"
#include "wall/plan/system_files.hpp"

namespace blastwall::wall {

/// What a view needs to know of the host, as far as the policy alone decides it. So it can be found out while
/// the rest of a call is planned.
struct HostSurvey {
  Strings protected_paths;     ///< Those that exist, without links.
  Strings protected_patterns;  ///< The last name of each has a wildcard.
  Strings installed_logins;
  std::optional<SystemFiles> system_files;  ///< If there is an account.
};

[[nodiscard]] HostSurvey survey_host(const Policy& policy, const Account* account);

}  // namespace blastwall::wall

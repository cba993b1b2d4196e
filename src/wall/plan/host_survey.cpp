#include "wall/plan/host_survey.hpp"

#include "base/path_resolver.hpp"
#include "policy/logins/installations.hpp"
#include "policy/protected_paths.hpp"

namespace blastwall::wall {

HostSurvey survey_host(const Policy& policy, const Account* account) {
  HostSurvey survey{.installed_logins = logins_in_installations(policy)};
  PathResolver resolver;
  for (ProtectedPath& entry : protected_paths(policy)) {
    if (entry.protection == Protection::runs_later) continue;
    if (contains(entry.pattern, '*')) {
      survey.protected_patterns.push_back(std::move(entry.pattern));
    } else if (auto [path, is_there] = resolver.resolve(entry.pattern); is_there) {
      survey.protected_paths.push_back(std::move(path));
    }
  }
  if (account != nullptr) survey.system_files = system_files(policy, *account);
  return survey;
}

}  // namespace blastwall::wall

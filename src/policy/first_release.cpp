#include "policy/first_release.hpp"

#include "policy/policy_json.hpp"

namespace blastwall {
namespace {

constexpr auto kFirstCodingHosts = std::to_array<std::string_view>({"pypi.org", "files.pythonhosted.org"});
constexpr auto kLaterKeys = std::to_array<const char*>(
    {"allow_urls", "cache_max_bytes", "cache_max_days", "caches", "devices", "hide", "history_max_bytes",
     "history_max_days", "login_hosts", "sign", "ssh_agent"});

}  // namespace

Json as_first_released(Policy policy) {
  // No option asks for these.
  policy.caches.clear();
  policy.login_hosts.clear();
  if (!policy.is_strict())
    policy.allowed_hosts.insert(policy.allowed_hosts.begin(), kFirstCodingHosts.begin(),
                                kFirstCodingHosts.end());
  const Json defaults = policy_to_json({});
  Json stored = policy_to_json(policy);
  for (const char* key : kLaterKeys) {
    if (stored.at(key) == defaults.at(key)) stored.erase(key);
  }
  return stored;
}

void drop_dormant_hosts(Policy& policy) {
  if (!policy.is_strict() && !policy.switches.egress &&
      std::ranges::equal(policy.allowed_hosts, kFirstCodingHosts))
    policy.allowed_hosts.clear();
}

}  // namespace blastwall

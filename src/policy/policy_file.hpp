#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "policy/settings.hpp"

namespace blastwall {

using GivenList = std::optional<std::vector<Given>>;

/// What a policy file says at its top level, or for one tenant.
struct Section {
  std::vector<std::pair<const Setting*, Given>> settings;
  GivenList read;
  GivenList write;
  GivenList env;
  GivenList allow_hosts;
  GivenList allow_urls;
  GivenList tools;
};

struct PolicyFile {
  Section top;
  std::map<std::string, Section> tenants;
  GivenList devices;
  GivenList hide;
  GivenList notify;
  GivenList publish;
  GivenList resolve;
  GivenList secrets;
  std::map<std::string, Price> prices;
  std::map<std::string, Action> actions;
  std::vector<AddedRule> added_rules;  ///< With their paths as written.
  std::map<std::string, std::string> tool_kinds;
};

inline constexpr std::size_t kMaxPolicyFileBytes = std::size_t{1} << 20;

/// Checks every key and value. A failure names the file, the line and the setting.
[[nodiscard]] Result<PolicyFile> parse_policy_file(std::string_view bytes, const std::string& path,
                                                   const Strings& rule_ids);

/// PORT or HOST_PORT:PORT, as the host's port and the sandbox's.
[[nodiscard]] Result<std::pair<std::uint16_t, std::uint16_t>> read_published_port(const Given& ports);
[[nodiscard]] Result<std::string> read_variable_name(const Given& name);

}  // namespace blastwall

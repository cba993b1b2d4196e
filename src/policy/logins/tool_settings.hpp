#pragma once

#include <map>
#include <string>
#include <vector>

#include "policy/policy.hpp"

// The user's settings for package managers and git, with a placeholder wherever they have a secret.
namespace blastwall {

inline constexpr const char* kMavenSettings = ".m2/settings.xml";

/// What a placeholder stands for at one host.
struct Login {
  enum class Kind {
    secret,
    user_name,  ///< Replies may show it.
    in_url,     ///< It is a part of a path or a query.
    from_gh,    ///< `value` is the host for which gh has the token in a keyring.
  };
  std::string placeholder;
  std::string host;  ///< HOST:PORT, or HOST for any port.
  std::string value;
  Kind kind = Kind::secret;
  std::string field = "authorization";  ///< The only header that gets it.
};

struct ToolSettings {
  std::map<std::string, std::string> files;  ///< By their usual paths beneath the home folder.
  std::map<std::string, std::string> variables;
  std::map<std::string, Strings> registries;  ///< As `registry_hosts` gives them.
  std::vector<Login> logins;                  ///< The only member with secrets.
  Strings hosts_without_tls;                  ///< Each HOST:PORT that the settings name with http://.
  Strings authorities;       ///< The files of certificates that the settings tell a tool to trust.
  Strings git_helper_hosts;  ///< Patterns of the names for which git has a credential helper.
};

/// `inner_home` is the path of the home folder in the sandbox. A placeholder depends only on the setting that
/// it is in, so the sandbox and the proxy each call this and agree.
[[nodiscard]] ToolSettings read_tool_settings(const Policy& policy, const std::string& inner_home);

[[nodiscard]] bool is_public_registry(std::string_view host);

}  // namespace blastwall

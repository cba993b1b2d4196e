#pragma once

#include <optional>
#include <string>

#include "base/error.hpp"
#include "policy/policy.hpp"

// Asks the user's own programs for logins and signatures, outside the wall. Nothing in the workspace says
// which program runs.
namespace blastwall {

struct GitLogin {
  std::string user;
  std::string password;
  bool is_withheld = false;  ///< Only a helper that answers for every host has one, so this is empty.
};

/// What the user's credential helper has for a URL. It never prompts.
[[nodiscard]] std::optional<GitLogin> ask_credential_helper(const Policy& policy, const std::string& url);
/// Whether the user's settings make the login for this host depend on the repository's path.
[[nodiscard]] bool has_logins_by_path(const Policy& policy, const std::string& host);
/// The token that gh keeps for a host. Empty if there is none.
[[nodiscard]] std::string ask_gh(const Policy& policy, const std::string& host);

/// Signs a commit or a tag with the user's key, and refuses any other text.
[[nodiscard]] Result<std::string> sign_git_object(const Policy& policy, std::string_view object);

}  // namespace blastwall

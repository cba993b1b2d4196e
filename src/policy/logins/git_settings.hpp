#pragma once

#include "policy/git_config.hpp"
#include "policy/policy.hpp"

namespace blastwall {

/// What git sends in a sandbox where the user's credential helper would give a name and a password.
inline constexpr std::string_view kGitUserPlaceholder = "blastwall-git-user";
inline constexpr std::string_view kGitPasswordPlaceholder = "blastwall-git-password";
/// Where git's signing program in a sandbox asks the proxy for a signature.
inline constexpr std::string_view kSigningUrl = "http://sign.blastwall.invalid/";

/// The user's settings for the workspace's repository, less those in files that are hidden or that a sandbox
/// can write.
[[nodiscard]] std::vector<GitSetting> trusted_git_settings(const Policy& policy);
/// The same, and then the repository's own choice of a key, which the guard keeps a sandbox from changing.
[[nodiscard]] std::vector<GitSetting> signing_settings(const Policy& policy);
/// Whether they tell git to sign commits or tags.
[[nodiscard]] bool wants_signing(const std::vector<GitSetting>& settings);
/// Whether git in a sandbox gets the signing program that asks the proxy.
[[nodiscard]] bool has_signer(const Policy& policy, const std::vector<GitSetting>& settings);
/// Empty if it isn't set.
[[nodiscard]] std::string last_git_value(const std::vector<GitSetting>& settings, std::string_view key);

}  // namespace blastwall

#pragma once

#include <string>

#include "policy/policy.hpp"

// The settings files that lie in a toolchain's own folder, which a sandbox can read.
namespace blastwall {

/// Errs towards yes.
[[nodiscard]] bool may_hold_login(const Policy& policy, const std::string& path);

/// Those that may hold a login, by their real paths. A sandbox sees them blank.
[[nodiscard]] Strings logins_in_installations(const Policy& policy);
/// Whether it would be one of those, going by its name and text.
[[nodiscard]] bool is_login_in_installation(const Policy& policy, const std::string& path);
/// The least that its tool accepts in such a file. Yarn and Maven stop at one that they can't open.
[[nodiscard]] std::string_view blank_settings(std::string_view path);

/// The path of `name` in the installation of a program on PATH, or in each that its shim may choose.
[[nodiscard]] Strings in_installation_of(const Policy& policy, std::string_view program,
                                         std::string_view name);

inline constexpr const char* kDebiansMavenSettings = "/etc/maven/settings.xml";

}  // namespace blastwall

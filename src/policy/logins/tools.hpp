#pragma once

#include "policy/logins/sanitiser.hpp"

// Each reads one tool's files and variables, and adds what is known to be harmless to the sanitiser's copy.
namespace blastwall::logins {

[[nodiscard]] bool is_harmless_for_npm(std::string_view key);
/// And pnpm.
void copy_npm(Sanitiser& sanitiser);
/// After npm, whose registries yarn uses too.
void copy_yarn(Sanitiser& sanitiser);
void copy_pip(Sanitiser& sanitiser);
void copy_uv(Sanitiser& sanitiser);
void copy_go(Sanitiser& sanitiser);
void copy_cargo(Sanitiser& sanitiser);
[[nodiscard]] bool has_maven_login(std::string_view text);
void copy_maven(Sanitiser& sanitiser);
void copy_gradle(Sanitiser& sanitiser);
void copy_netrc(Sanitiser& sanitiser);
void copy_gh(Sanitiser& sanitiser);
void copy_git(Sanitiser& sanitiser, const std::string& inner_home);

}  // namespace blastwall::logins

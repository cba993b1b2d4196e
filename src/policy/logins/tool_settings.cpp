#include "policy/logins/tool_settings.hpp"

#include "policy/logins/git_settings.hpp"
#include "policy/logins/tools.hpp"

namespace blastwall {
namespace {

constexpr auto kPublicRegistries = std::to_array<std::pair<std::string_view, std::string_view>>({
    {"npm", "registry.npmjs.org"},
    {"pnpm", "registry.npmjs.org"},
    {"yarn", "registry.yarnpkg.com registry.npmjs.org"},
    {"pip", "pypi.org files.pythonhosted.org"},
    {"uv", "pypi.org files.pythonhosted.org"},
    {"go", "proxy.golang.org"},
    {"cargo", "index.crates.io static.crates.io"},
    {"maven", "repo.maven.apache.org"},
    {"gradle", "repo.maven.apache.org plugins.gradle.org plugins-artifacts.gradle.org"},
});

}  // namespace

ToolSettings read_tool_settings(const Policy& policy, const std::string& inner_home) {
  logins::Sanitiser sanitiser{policy};
  for (const auto copy :
       {logins::copy_npm, logins::copy_yarn, logins::copy_pip, logins::copy_uv, logins::copy_go,
        logins::copy_cargo, logins::copy_maven, logins::copy_gradle, logins::copy_netrc, logins::copy_gh})
    copy(sanitiser);
  logins::copy_git(sanitiser, inner_home);
  for (const auto& [path, text] : sanitiser.malformed) sanitiser.copy.files[path] = text;
  for (const auto& [tool, hosts] : kPublicRegistries) {
    Strings& known = sanitiser.copy.registries[std::string{tool}];
    // The index of PyPI and that of crates.io keep their files on another host.
    const std::vector<std::string_view> defaults = split(hosts, ' ');
    if (sanitiser.has_own_default(tool) && !contains(known, defaults[0])) continue;
    for (const std::string_view host : defaults) {
      if (!contains(known, host)) known.emplace_back(host);
    }
  }
  return std::move(sanitiser.copy);
}

bool is_public_registry(std::string_view host) {
  return host == "sum.golang.org" || std::ranges::any_of(kPublicRegistries, [&](const auto& row) {
           return contains(split(row.second, ' '), host);
         });
}

}  // namespace blastwall

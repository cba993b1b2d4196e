#include "runtime/native/sandbox_logins.hpp"

#include <climits>

#include "base/files.hpp"
#include "base/path.hpp"
#include "policy/logins/installations.hpp"
#include "policy/logins/ssh_settings.hpp"
#include "policy/scratch_folder.hpp"

namespace blastwall::native {
namespace {

/// Without namespaces, XDG_RUNTIME_DIR names this folder in the home. pnpm would keep its locks in the host's
/// /tmp.
constexpr const char* kRuntimeFolder = ".run";

std::string home_on_disk(const Policy& policy) { return wall::PrivateFolder::path_for(policy) + "/home"; }

/// A sandbox sees this folder, read-only and at the same path.
std::string ssh_folder_of(const Policy& policy) { return wall::PrivateFolder::path_for(policy) + "/ssh"; }

/// No sandbox sees this file. It holds the path of the user's agent once that is granted.
std::string agent_grant_of(const Policy& policy) {
  return wall::PrivateFolder::path_for(policy) + "/ssh-agent";
}

/// A folder such as ~/.cargo may be a link, which the sandbox then has too.
std::string beyond_links(const Policy& policy, std::string path) {
  for (const auto& [link, target] : policy.aliases) {
    if (path != link && is_within(path, link)) path.replace(0, link.size(), target);
  }
  return path;
}

/// Without namespaces, Java takes the host's home folder from /etc/passwd.
void lead_maven_home(const Policy& policy, Strings& environment) {
  constexpr std::string_view kStart = "MAVEN_OPTS=";
  const auto options =
      std::ranges::find_if(environment, [&](const std::string& entry) { return entry.starts_with(kStart); });
  (options == environment.end() ? environment.emplace_back(kStart) : *options) +=
      concat(" -Duser.home=", home_on_disk(policy));
}

Result<> renew_ssh_files(const Policy& policy) {
  const std::string folder = ssh_folder_of(policy);
  BW_CHECK(make_scratch_folder(wall::PrivateFolder::path_for(policy)));
  BW_CHECK(make_folders(folder));
  auto files = ssh_files(policy, folder);
  files[agent_grant_of(policy)] = users_ssh_agent(policy);
  for (const auto& [name, text] : files) {
    const std::string path = join_path(folder, name);
    if (read_file(path, text.size()) != text) BW_CHECK(replace_file(path, text));
  }
  return {};
}

/// A registry that takes its token in the URL repeats it in its listings, and the tool's cache has those.
Strings tools_with_token_in_url(const ToolSettings& settings) {
  Strings tools;
  for (const Login& login : settings.logins) {
    if (login.kind != Login::Kind::in_url) continue;
    const auto is_its_host = [&](const std::string& host) {
      return login.host == host || login.host.starts_with(host + ":");
    };
    for (const auto& [tool, hosts] : settings.registries) {
      if (tool != "go" && std::ranges::any_of(hosts, is_its_host)) tools.push_back(tool);
    }
  }
  if (contains(tools, "npm")) tools.emplace_back("bun");  // It reads npm's settings.
  return tools;
}

Policy& view_of(SandboxLogins& logins, const Policy& policy) {
  return logins.view ? *logins.view : logins.view.emplace(policy);
}

Result<> open_agent_relay(const Policy& policy, bool has_private_folder, SandboxLogins& logins,
                          wall::ViewOptions& options) {
  if (!has_private_folder) {
    BW_TRY(wall::PrivateFolder held, wall::PrivateFolder::hold(policy));
    logins.folder.emplace(std::move(held));
  }
  const std::string folder = ssh_folder_of(policy);
  BW_CHECK(make_folders(folder));
  BW_TRY(logins.relay, AgentRelay::listen(folder + "/agent", [grant = agent_grant_of(policy)] {
           return read_file(grant, PATH_MAX).value_or("");
         }));
  view_of(logins, policy).read_roots.push_back(folder);
  view_of(logins, policy).write_roots.push_back(folder + "/agent");
  options.made_files.push_back(
      {wall::Node::Kind::file, "/etc/ssh/ssh_config", concat("Include ", folder, "/config\n"), 0644});
  return {};
}

}  // namespace

ToolSettings settings_for(const wall::Spec& spec) {
  const Policy& policy = spec.policy;
  if (policy.is_strict()) return {};
  return read_tool_settings(policy, spec.has_namespaces ? policy.home : home_on_disk(policy));
}

Result<SandboxLogins> provide_logins(const wall::Spec& spec, const ToolSettings& settings,
                                     bool has_private_folder, wall::ViewOptions& options) {
  const Policy& policy = spec.policy;
  SandboxLogins logins;
  options.tools_without_users_cache = tools_with_token_in_url(settings);
  for (const auto& [name, text] : settings.files) {
    const std::string path = join_path(policy.home, name);
    const mode_t mode = text.starts_with("#!") ? 0700 : 0600;
    options.made_files.push_back(
        {wall::Node::Kind::file, spec.has_namespaces ? beyond_links(policy, path) : path, text, mode});
  }
  if (!spec.has_namespaces)
    options.made_files.push_back({.path = join_path(policy.home, kRuntimeFolder), .mode = 0700});
  // Maven stops at a file that it can see but not read.
  for (const char* path : {kDebiansMavenSettings, "/etc/maven/toolchains.xml"}) {
    if (!spec.has_namespaces && !policy.is_strict() && exists(path) && !may_hold_login(policy, path))
      view_of(logins, policy).read_roots.push_back(resolve_path(path));
  }
  if (!policy.switches.ssh_agent && !spec.lasts) return logins;
  const Result<> opened = open_agent_relay(policy, has_private_folder, logins, options);
  if (!opened && policy.switches.ssh_agent) return tl::unexpected(opened.error());
  return logins;
}

void add_settings_variables(const wall::Spec& spec, const ToolSettings& settings, Strings& environment) {
  const Policy& policy = spec.policy;
  std::map<std::string, std::string> variables = settings.variables;
  if (!spec.has_namespaces && contains(environment, "HOME=" + home_on_disk(policy))) {
    if (settings.files.contains(kMavenSettings)) lead_maven_home(policy, environment);
    variables["XDG_RUNTIME_DIR"] = join_path(home_on_disk(policy), kRuntimeFolder);
  }
  if (policy.switches.ssh_agent && renew_ssh_files(policy)) {
    variables["SSH_AUTH_SOCK"] = ssh_folder_of(policy) + "/agent";
    // Without namespaces, /etc/ssh is the host's.
    if (!spec.has_namespaces)
      variables["GIT_SSH_COMMAND"] = concat("ssh -F ", ssh_folder_of(policy), "/config");
  }
  for (const auto& [name, value] : variables) {
    const std::string start = name + "=";
    // What the sandbox has already stays, such as a variable that a person passes.
    if (std::ranges::none_of(environment, [&](const std::string& entry) { return entry.starts_with(start); }))
      environment.push_back(start + value);
  }
}

}  // namespace blastwall::native

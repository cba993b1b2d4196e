#include "runtime/native/sandbox_logins.hpp"

#include <climits>

#include "base/files.hpp"
#include "base/path.hpp"
#include "policy/logins/ssh_settings.hpp"
#include "policy/logins/tool_settings.hpp"
#include "policy/scratch_folder.hpp"

namespace blastwall::native {
namespace {

/// A sandbox sees this folder, read-only and at the same path.
std::string ssh_folder_of(const Policy& policy) { return wall::PrivateFolder::path_for(policy) + "/ssh"; }

/// No sandbox sees this file. It holds the path of the user's agent once that is granted.
std::string agent_grant_of(const Policy& policy) {
  return wall::PrivateFolder::path_for(policy) + "/ssh-agent";
}

ToolSettings settings_for(const wall::Spec& spec) {
  const Policy& policy = spec.policy;
  if (policy.is_strict()) return {};
  return read_tool_settings(
      policy, spec.has_namespaces ? policy.home : wall::PrivateFolder::path_for(policy) + "/home");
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
      concat(" -Duser.home=", wall::PrivateFolder::path_for(policy), "/home");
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

}  // namespace

void add_settings_files(const wall::Spec& spec, wall::ViewOptions& options) {
  for (auto& [name, text] : settings_for(spec).files) {
    const mode_t mode = text.starts_with("#!") ? 0700 : 0600;
    options.made_files.push_back({wall::Node::Kind::file,
                                  beyond_links(spec.policy, join_path(spec.policy.home, name)),
                                  std::move(text), mode});
  }
}

Result<std::unique_ptr<SshAccess>> open_ssh_access(const wall::Spec& spec, bool has_private_folder,
                                                   wall::ViewOptions& options) {
  const Policy& policy = spec.policy;
  if (!policy.switches.ssh_agent && !spec.lasts) return nullptr;
  auto access = std::make_unique<SshAccess>();
  if (!has_private_folder) {
    BW_TRY(wall::PrivateFolder held, wall::PrivateFolder::hold(policy));
    access->folder.emplace(std::move(held));
  }
  const std::string folder = ssh_folder_of(policy);
  BW_CHECK(make_folders(folder));
  BW_TRY(access->relay, AgentRelay::listen(folder + "/agent", [grant = agent_grant_of(policy)] {
           return read_file(grant, PATH_MAX).value_or("");
         }));
  access->view = policy;
  access->view.read_roots.push_back(folder);
  access->view.write_roots.push_back(folder + "/agent");
  options.made_files.push_back(
      {wall::Node::Kind::file, "/etc/ssh/ssh_config", concat("Include ", folder, "/config\n"), 0644});
  return access;
}

void add_settings_variables(const wall::Spec& spec, Strings& environment) {
  const Policy& policy = spec.policy;
  ToolSettings settings = settings_for(spec);
  std::map<std::string, std::string>& variables = settings.variables;
  if (!spec.has_namespaces && settings.files.contains(".m2/settings.xml"))
    lead_maven_home(policy, environment);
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

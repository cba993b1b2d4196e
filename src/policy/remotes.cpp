#include "policy/remotes.hpp"

#include "base/files.hpp"
#include "base/path.hpp"
#include "policy/git_config.hpp"
#include "policy/notebook.hpp"
#include "policy/repository.hpp"

namespace blastwall {
namespace {

constexpr auto kPortsOfSchemes = std::to_array<std::pair<std::string_view, std::uint16_t>>(
    {{"https", 443}, {"http", 80}, {"ssh", 22}, {"git", 9418}});

/// The longest start wins, as in git.
std::string rewritten_url(const std::string& url, std::string_view rule,
                          const std::vector<GitSetting>& settings) {
  const GitSetting* best = nullptr;
  for (const GitSetting& setting : settings) {
    if (setting.section == "url" && setting.name == rule && url.starts_with(setting.value) &&
        (best == nullptr || setting.value.size() > best->value.size()))
      best = &setting;
  }
  return best == nullptr ? url : best->subsection + url.substr(best->value.size());
}

constexpr std::string_view kFirstRemotes = "first-remotes";

/// All work trees of a repository share it.
Notebook notebook_of_project(const Policy& policy) {
  return {policy.state_dir, policy.git_dirs.empty() ? policy.workspace + "/.git" : policy.git_dirs.back()};
}

}  // namespace

std::optional<Remote> remote_at(std::string_view url) {
  std::string scheme = "ssh";
  std::string_view authority;
  if (const std::size_t end = url.find("://"); end != kNowhere) {
    scheme = lowercase(url.substr(0, end));
    scheme.erase(0, scheme.rfind('+') + 1);
    authority = url.substr(end + 3);
    authority = authority.substr(0, authority.find_first_of("/?#"));
  } else {
    authority = url.substr(0, url.find(':'));
    // Without a user or a dot it is more likely a refspec, such as HEAD:main.
    if (authority == url || contains(authority, '/') || authority.find_first_of("@.") == kNowhere)
      return std::nullopt;
  }
  const auto known = std::ranges::find(kPortsOfSchemes, scheme, [](const auto& both) { return both.first; });
  Result<Endpoint> endpoint = parse_authority(authority.substr(authority.rfind('@') + 1));
  if (known == kPortsOfSchemes.end() || !endpoint) return std::nullopt;
  if (endpoint->port == 0) endpoint->port = known->second;
  return Remote{std::move(*endpoint), scheme == "ssh"};
}

std::vector<Remote> remotes_of(const std::string& folder, const std::string& home) {
  const auto repository = find_repository(folder, home);
  if (!repository) return {};
  std::vector<GitSetting> settings = load_users_git_config(home, repository->git_dir);
  std::ranges::move(load_git_config(repository->common_dir + "/config", home, repository->git_dir),
                    std::back_inserter(settings));
  std::vector<Remote> remotes;
  for (const GitSetting& setting : settings) {
    if (setting.section != "remote" || !is_one_of(setting.name, {"url", "pushurl"})) continue;
    Strings urls{rewritten_url(setting.value, "insteadof", settings)};
    if (std::string pushed = rewritten_url(setting.value, "pushinsteadof", settings); pushed != setting.value)
      urls.push_back(std::move(pushed));
    for (const std::string& url : urls) {
      // Here a name without a dot is a host too, such as an alias in ssh's settings.
      const bool is_bare = url.find("://") == kNowhere && url.find(':') < url.find('/');
      if (auto remote = remote_at(is_bare ? "git@" + url : url))
        remotes.emplace_back(std::move(*remote)).name = setting.subsection;
    }
  }
  return remotes;
}

void note_first_remotes(const Policy& policy) {
  const Notebook notebook = notebook_of_project(policy);
  if (exists(join_path(notebook.folder(), kFirstRemotes))) return;
  Strings hosts{""};  // The list is written even if there is none.
  for (const Remote& remote : remotes_of(policy.workspace, policy.home))
    hosts.push_back(remote.endpoint.text());
  static_cast<void>(notebook.add(kFirstRemotes, hosts));
}

std::set<std::string, std::less<>> first_remotes(const Policy& policy) {
  return notebook_of_project(policy).read(kFirstRemotes);
}

std::string entry_for(const Endpoint& endpoint) {
  const Host& host = endpoint.host;
  const bool is_public = !host.is_loopback() && (!host.address || host.address->is_public());
  return is_public && (endpoint.port == 443 || endpoint.port == 80) ? host.text() : endpoint.text();
}

bool is_machines_own(const Endpoint& endpoint) {
  constexpr auto kNetworks = std::to_array<std::string_view>(
      {"169.254.0.0/16", "fe80::/10", "fd00:ec2::/32", "100.100.100.200/32", "168.63.129.16/32"});
  const Host& host = endpoint.host;
  const auto holds_it = [&](std::string_view network) { return host.address->is_in(network); };
  return (host.is_loopback() && endpoint.port == 0) || host.name == "metadata.google.internal" ||
         (host.address && std::ranges::any_of(kNetworks, holds_it));
}

}  // namespace blastwall

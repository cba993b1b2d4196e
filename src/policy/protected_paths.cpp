#include "policy/protected_paths.hpp"

#include "base/path.hpp"

namespace blastwall {
namespace {

// Each table is a list of paths with spaces between them.
constexpr std::string_view kSystem = "/proc /sys /dev /etc /root /var/lib/docker";

constexpr std::string_view kPersonal = "~/.config ~/.mozilla ~/.thunderbird ~/.bash_history ~/.zsh_history";

constexpr std::string_view kCredentials =
    "/etc/shadow* /etc/gshadow* /etc/ssl/private /etc/ssh/ssh_host_* /etc/krb5.keytab /etc/security/opasswd "
    "/run/secrets /var/run/secrets /usr/local/etc/npmrc "
    "~/.ssh ~/.aws ~/.env* ~/.gnupg ~/.azure ~/.kube ~/.docker/config.json ~/.netrc ~/.git-credentials "
    "~/.npmrc ~/.pypirc ~/.pgpass ~/.my.cnf ~/.vault-token ~/.password-store ~/.local/share/keyrings "
    "~/.cargo/credentials* ~/.gem/credentials ~/.m2/settings*.xml ~/.gradle/gradle.properties "
    "~/.terraform.d/credentials.tfrc.json ~/.cache/huggingface/token ~/.config/gcloud ~/.config/gh "
    "~/.config/git/credentials ~/.claude/.credentials.json ~/.codex/auth.json ~/.gemini/oauth_creds.json "
    "~/.s3cfg ~/.boto ~/.oci ~/.mylogin.cnf ~/.databrickscfg ~/.terraformrc ~/.huggingface/token "
    "~/.cache/huggingface/stored_tokens ~/.composer/auth.json ~/.pulumi/credentials.json ~/.config/hub "
    "~/.config/glab-cli ~/.config/doctl ~/.config/op ~/.config/rclone ~/.config/sops "
    "~/.config/containers/auth.json "
    "~/.config/github-copilot ~/.config/pypoetry/auth.toml /etc/kubernetes/admin.conf /etc/kubernetes/pki";

constexpr std::string_view kStartUpFiles =
    "~/.bashrc ~/.bash_profile ~/.bash_login ~/.bash_logout ~/.bash_aliases ~/.profile ~/.zshrc ~/.zshenv "
    "~/.zprofile ~/.zlogin ~/.zlogout ~/.kshrc ~/.cshrc ~/.tcshrc ~/.xprofile ~/.xinitrc ~/.xsessionrc "
    "~/.pam_environment ~/.gitconfig ~/.config/git/config ~/.config/fish ~/.config/autostart "
    "~/.config/systemd ~/.config/environment.d ~/.local/share/systemd ~/.ssh/authorized_keys ~/.ssh/config "
    "~/.ssh/rc ~/.claude.json";

// Relative to the workspace, and to the home folder.
constexpr std::string_view kAgentSettings =
    "blastwall.toml .mcp.json .claude/settings.json .claude/settings.local.json .claude/hooks "
    ".codex/config.toml .codex/hooks.json .gemini/settings.json .cursor/hooks.json .cursor/mcp.json "
    ".cursor/cli.json .cursor/hooks";

}  // namespace

std::vector<ProtectedPath> protected_paths(const Policy& policy) {
  std::vector<ProtectedPath> paths{{policy.state_dir, Protection::state}};
  const auto add = [&](std::string_view table, Protection protection, std::string_view folder = "/") {
    for (const std::string_view path : split(table, ' ')) {
      paths.push_back(
          {path.starts_with("~/") ? join_path(policy.home, path.substr(2)) : join_path(folder, path),
           protection});
    }
  };
  add(kCredentials, Protection::credential);
  add(kPersonal, Protection::personal);
  add(kSystem, Protection::system);
  add(kStartUpFiles, Protection::runs_later);
  add(kAgentSettings, Protection::runs_later, policy.workspace);
  if (policy.home != policy.workspace) add(kAgentSettings, Protection::runs_later, policy.home);
  for (const std::string& git_dir : policy.git_dirs) add("hooks", Protection::runs_later, git_dir);
  if (!policy.policy_file.empty()) paths.push_back({policy.policy_file, Protection::runs_later});
  return paths;
}

std::string_view protected_part(const ProtectedPath& entry, std::string_view path) {
  const std::size_t name_start = entry.pattern.rfind('/') + 1;
  if (!path.starts_with(std::string_view{entry.pattern}.substr(0, name_start))) return {};
  const std::string_view part = path.substr(0, path.find('/', name_start));
  return matches_wildcard(file_name(entry.pattern), part.substr(name_start)) ? part : std::string_view{};
}

bool is_granted_despite(const ProtectedPath& entry, std::string_view path, const Strings& roots) {
  return entry.protection != Protection::state && std::ranges::any_of(roots, [&](const std::string& root) {
           return is_within(path, root) && !protected_part(entry, root).empty();
         });
}

}  // namespace blastwall

#include "gate/scope.hpp"

#include <array>

#include "base/files.hpp"
#include "base/path.hpp"
#include "gate/project_files.hpp"
#include "inspect/names.hpp"
#include "policy/caches.hpp"
#include "policy/logins/installations.hpp"
#include "policy/project_secrets.hpp"

namespace blastwall {
namespace {

constexpr std::string_view kHarmlessFiles =
    "/etc/os-release /etc/lsb-release /etc/debian_version /etc/alpine-release /etc/redhat-release /etc/issue "
    "/etc/timezone /etc/localtime /etc/shells /etc/services /etc/protocols /etc/mime.types /etc/alternatives "
    "/etc/ssl/certs /usr/lib/os-release /proc/cpuinfo /proc/meminfo /proc/version /proc/loadavg /proc/uptime "
    "/proc/stat /proc/filesystems /sys/devices/system/cpu /dev/null /dev/zero /dev/random /dev/urandom";

constexpr std::string_view kCaches =
    "~/.cache ~/.ccache ~/.npm ~/.node-gyp ~/.pnpm-store ~/.local/share/pnpm/store ~/.yarn/berry/cache "
    "~/.bun/install/cache ~/.cargo/registry ~/.cargo/git ~/go/pkg ~/.m2/repository ~/.gradle/caches "
    "~/.ivy2/cache ~/.nuget/packages ~/.composer/cache ~/.pub-cache";

/// One access to one location.
struct Request {
  const Scope& scope;
  const Policy& policy;
  const Touches& touches;
  const Location& location;
  std::string_view path;

  bool by_shell() const { return touches.argument.empty(); }
  bool writes() const { return changes(touches.access); }
};

Finding objection(const Request& request, Severity severity, std::string_view rule, std::string_view problem,
                  std::string_view advice) {
  return objection_to_path(request.touches, request.path, severity, rule, problem, advice);
}

/// A folder's grant doesn't open what is protected beneath it, so there `may_name_folder` is off.
std::string with_grant(const Request& request, std::string_view advice, bool may_name_folder = true) {
  std::string_view path = request.path;
  if (!request.writes() && is_secret_file(request.location.path)) return std::string{advice};
  if (const std::size_t vague = std::min(path.find(kEllipsis), path.find('*'));
      vague != std::string_view::npos) {
    path = parent_path(path.substr(0, vague));
  }
  if (!request.writes())
    return concat(advice, " A person can allow it with `--read ", for_message(path), "`.");
  std::string_view existing = path;
  while (existing.size() > 1 && !exists(std::string{existing})) existing = parent_path(existing);
  if (existing != path && is_within_any(existing, request.policy.system_roots)) return std::string{advice};
  // Only what exists can be granted. The home folder, or one at the root, would be far too much.
  const bool is_enough = is_folder(std::string{existing}) && !is_within(request.policy.home, existing) &&
                         parent_path(existing) != "/" && !request.scope.is_granted(existing);
  return concat(advice, " ", how_to_allow_writing(is_enough && may_name_folder ? existing : path));
}

/// Not a home folder that happens to be there, nor the scratch folder of another run.
bool is_temporary(const Policy& policy, std::string_view path) {
  const auto is_set_apart = [path](std::string_view folder) {
    return folder.starts_with("/tmp/") && is_within(path, folder);
  };
  if (constexpr std::string_view kLasting = "/var/tmp"; is_within(path, kLasting)) {
    // People keep projects and homes there, and what lies beside those is theirs.
    const std::string_view top = path.substr(0, path.find('/', kLasting.size() + 1));
    const auto holds = [&](std::string_view inner) { return top != kLasting && is_within(inner, top); };
    return !holds(policy.home) && !holds(policy.workspace) && !holds(policy.state_dir);
  }
  return (is_within(path, "/tmp") || is_within(path, "/dev/shm")) && !is_set_apart(policy.home) &&
         !is_set_apart(parent_path(policy.scratch));
}

/// Behind the wall, what a command writes in the home folder goes to a private one.
bool is_in_private_home(const Request& request) {
  return request.scope.behind_wall && request.by_shell() && !request.policy.is_strict() &&
         is_within(request.path, request.policy.home) && request.policy.home != "/" &&
         !request.scope.is_granted(request.path);
}

/// What the tier opens with no grant.
bool is_open_to_all(const Request& request) {
  const Policy& policy = request.policy;
  const std::string_view path = request.path;
  const bool is_null = path == "/dev/null" && !policy.is_strict();
  if ((is_null || (request.by_shell() && is_stream(path))) && request.touches.access != Access::remove)
    return true;
  if (request.by_shell() && contains(policy.devices, path) && request.touches.access != Access::remove)
    return true;
  if (!request.writes() && (request.by_shell() || !policy.is_strict())) {
    const auto opens = [&](const std::string& root) {
      return is_within(path, root) && !is_listed(root, "/ /etc /proc /sys /dev /root") && root != policy.home;
    };
    if (std::ranges::any_of(policy.system_roots, opens) || is_within(path, "/etc/alternatives")) return true;
  }
  if (policy.is_strict()) return false;
  // Only a command has a /var/tmp of its own. The host's keeps its files for long.
  if (is_temporary(policy, path) && (request.by_shell() || !is_within(path, "/var/tmp"))) return true;
  // A file tool works on the host, where it would change the user's own.
  if (!request.writes() && is_in_users_cache(policy, path)) return true;
  if (request.writes() && request.by_shell() && request.scope.behind_wall &&
      (is_in_users_cache(policy, path) || is_within_any(path, tool_homes(policy))))
    return true;
  if (!request.writes()) return request.by_shell() || !listed_part(path, kHarmlessFiles, {}).empty();
  return request.by_shell() &&
         (is_in_private_home(request) || !listed_part(path, kCaches, policy.home).empty());
}

bool is_opened(const ProtectedPath& entry, std::string_view path, const Policy& policy, bool for_writing) {
  return is_granted_despite(entry, path, policy.write_roots) ||
         (!for_writing && is_granted_despite(entry, path, policy.read_roots));
}

Finding runs_later(const Request& request) {
  return objection(
      request, Severity::blocked, "path.runs_later", "which the host would run or obey later",
      with_grant(request, "Put the change in another file, and ask the user to apply it.", false));
}

Finding state(const Request& request) {
  return objection(
      request, Severity::blocked, "path.state", "where blastwall keeps its own state",
      "Use `blastwall audit` or `blastwall run show` outside the sandbox. No option opens this folder.");
}

/// A link is also checked as resolved, so it can't lend this name to a private key.
bool reads_public_key(const Request& request) {
  return request.touches.access == Access::read && !request.touches.recursive &&
         request.location.basis == Location::Basis::certain && request.path.ends_with(".pub") &&
         is_within(request.path, request.policy.home + "/.ssh");
}

std::optional<Finding> check_entry(const Request& request, const ProtectedPath& entry) {
  if (entry.protection == Protection::state) return state(request);
  if (is_opened(entry, request.path, request.policy, request.writes())) return std::nullopt;
  if (entry.protection == Protection::runs_later) {
    if (!request.writes() || is_in_private_home(request) ||
        is_within_any(request.path, request.policy.write_roots))
      return std::nullopt;
    return runs_later(request);
  }
  if (entry.protection == Protection::credential) {
    const bool only_looks = request.by_shell() && request.touches.access == Access::look;
    if ((only_looks || reads_public_key(request)) && !request.policy.is_strict()) return std::nullopt;
    return objection(request, Severity::blocked, "path.credential", "where credentials are kept",
                     "Do without it, or ask the user to do this step.");
  }
  // In a strict tier the workspace is no root, but lying in /root doesn't make it protected.
  const std::string& workspace = request.policy.workspace;
  const bool in_workspace = is_within(request.path, workspace) && !protected_part(entry, workspace).empty();
  if (in_workspace || is_open_to_all(request)) return std::nullopt;
  return objection(request, Severity::blocked, "path.protected", "which is protected",
                   with_grant(request, "Use a path in the workspace."));
}

/// What lies beneath a folder that is read or removed whole. The wall hides it by itself.
std::optional<Finding> check_contents(const Request& request) {
  if (!request.touches.recursive || request.scope.behind_wall || request.touches.access == Access::look ||
      !request.scope.is_granted(request.path)) {
    return std::nullopt;
  }
  if (request.touches.access == Access::remove && is_within(request.policy.state_dir, request.path)) {
    return state(request);
  }
  if (request.touches.access != Access::read || !request.scope.holds_credentials(request.path))
    return std::nullopt;
  return objection(request, Severity::blocked, "path.credential", "which holds credentials",
                   "Name the subfolders that you need.");
}

/// A path is checked as requested and as resolved, so a link can't borrow such a name for another file.
bool is_agents_own(const Request& request) {
  const AgentPaths& agent = request.policy.agent;
  if (!request.scope.is_agents_tool || request.by_shell() ||
      request.location.basis != Location::Basis::certain || is_within(request.path, request.policy.state_dir))
    return false;
  return std::ranges::any_of(agent.folders, [&](const std::string& folder) {
    if (!is_within(request.path, folder) || request.path == folder) return false;
    const auto matches = [rest = request.path.substr(folder.size() + 1)](const std::string& pattern) {
      return matches_wildcard(pattern, rest);
    };
    return std::ranges::any_of(agent.notes, matches) ||
           (!request.writes() && std::ranges::any_of(agent.reference, matches));
  });
}

/// Without namespaces, tools name the project's caches by their paths in the state folder.
bool is_in_projects_cache(const Request& request) {
  const Policy& policy = request.policy;
  return !policy.caches.empty() && is_within(request.path, policy.state_dir) &&
         (!request.writes() || (request.by_shell() && request.scope.behind_wall)) &&
         is_within(request.path, project_caches(policy));
}

bool is_in_scope(const Request& request) {
  const Policy& policy = request.policy;
  if (request.writes() ? is_within_any(request.path, policy.write_roots)
                       : request.scope.is_granted(request.path)) {
    return true;
  }
  if (is_open_to_all(request)) return true;
  if (!request.by_shell()) return false;
  if (request.touches.access == Access::look) return true;
  if (request.location.basis != Location::Basis::partial) return false;
  // The unknown part may yet lead into a root.
  const std::string_view known = request.path.substr(0, request.path.find(kEllipsis));
  const auto continues = [known](const std::string& root) { return root.starts_with(known); };
  return std::ranges::any_of(policy.write_roots, continues) ||
         (!request.writes() && std::ranges::any_of(policy.read_roots, continues));
}

}  // namespace

std::optional<Finding> Scope::check(const Touches& touches, const Location& location) const {
  if (location.basis == Location::Basis::guess) return std::nullopt;
  const Request request{*this, policy, touches, location, location.path};
  if (is_agents_own(request) || is_in_projects_cache(request)) return std::nullopt;
  // The write would go to the agent's own copy, and be lost.
  if (policy.agent.is_launched && is_agents_tool && !request.by_shell() && request.writes() &&
      is_within_any(request.path, policy.agent.folders))
    return objection(request, Severity::blocked, "path.runs_later", "of which the agent has only a copy",
                     "Make the change with a command, or ask the user to.");
  for (const ProtectedPath& entry : entries_for(request.path)) {
    if (protected_part(entry, request.path).empty()) continue;
    if (auto finding = check_entry(request, entry)) return finding;
  }
  if (touches.access == Access::read && !(request.by_shell() && behind_wall) &&
      is_login_in_installation(policy, location.path))
    return check_entry(request, {location.path, Protection::credential});
  if (auto finding = check_secrets(*this, touches, location.path)) return finding;
  if (auto finding = check_host_use(*this, touches, location.path)) return finding;
  if (auto finding = check_contents(request)) return finding;
  if (is_in_scope(request)) return std::nullopt;
  const Strings& roots =
      request.writes() || policy.read_roots.empty() ? policy.write_roots : policy.read_roots;
  const std::string advice =
      roots.empty() ? "This tier has no folder for that; a wider `--tier` has."
                    : concat("Use a path in ",
                             for_message(contains(policy.write_roots, policy.workspace) ? policy.workspace
                                                                                        : roots.front()),
                             ".");
  Finding outside =
      objection(request, Severity::restricted, "path.outside",
                concat("outside the folders that this run may ", request.writes() ? "change" : "read"),
                with_grant(request, advice));
  outside.need = {request.writes() ? Need::Kind::write : Need::Kind::read, location.path};
  return outside;
}

Finding objection_to_path(const Touches& touches, std::string_view path, Severity severity,
                          std::string_view rule, std::string_view problem, std::string_view advice) {
  constexpr auto kVerbs = std::to_array<std::string_view>({"lists ", "reads ", "writes ", "removes "});
  const std::string detail =
      concat(kVerbs.at(static_cast<std::size_t>(touches.access)), for_message(path), ", ", problem);
  return {severity, "B", "fs_path", {}, std::string{rule}, detail, std::string{advice}};
}

std::string how_to_allow_writing(std::string_view path) {
  return concat("A person can ", exists(std::string{path}) ? "" : "make it, and then ",
                "allow it with `--write ", for_message(path), "`.");
}

bool is_scratch_space(const Policy& policy, std::string_view path) {
  if (is_within(policy.workspace, path)) return false;
  return is_within(path, policy.scratch) || is_temporary(policy, path) || is_in_users_cache(policy, path) ||
         !listed_part(path, kCaches, policy.home).empty();
}

const std::vector<ProtectedPath>& Scope::entries_for(std::string_view path) const {
  return is_within(path, policy.workspace) ? protected_in_workspace : protected_paths;
}

bool Scope::is_granted(std::string_view path) const {
  return is_within_any(path, policy.write_roots) || is_within_any(path, policy.read_roots);
}

bool Scope::is_credential(std::string_view path) const {
  return std::ranges::any_of(entries_for(path), [&](const ProtectedPath& entry) {
    return entry.protection == Protection::credential && !protected_part(entry, path).empty() &&
           !is_opened(entry, path, policy, false);
  });
}

bool Scope::holds_credentials(std::string_view folder) const {
  if ((is_within(policy.home, folder) || folder == "/home") && !is_granted(folder)) return true;
  return std::ranges::any_of(entries_for(folder), [&](const ProtectedPath& entry) {
    if (entry.protection != Protection::credential || !is_within(parent_path(entry.pattern), folder))
      return false;
    const std::string parent{parent_path(entry.pattern)};
    const auto is_there = [&](const std::string& path) { return exists(path) && is_credential(path); };
    if (entry.pattern.find('*') == std::string::npos) return is_there(entry.pattern);
    return std::ranges::any_of(list_folder(parent), [&](const FolderEntry& sibling) {
      return matches_wildcard(file_name(entry.pattern), sibling.name) &&
             is_there(join_path(parent, sibling.name));
    });
  });
}

}  // namespace blastwall

#include "workspace/guard/baseline.hpp"

#include <ctime>
#include <utility>

#include "base/clock.hpp"
#include "base/files.hpp"
#include "base/path.hpp"
#include "base/path_resolver.hpp"
#include "policy/git_config.hpp"
#include "policy/protected_paths.hpp"
#include "policy/repository.hpp"
#include "workspace/guard/sealed_folder.hpp"

namespace blastwall {
namespace {

void collect_git_dirs(const std::string& folder, int depth, Strings& found) {
  constexpr int kDeepest = 16;
  if (depth > kDeepest) return;
  const auto descend = [&](const std::string& parent) {
    for (const FolderEntry& entry : list_folder(parent)) {
      if (entry.is_folder) collect_git_dirs(join_path(parent, entry.name), depth + 1, found);
    }
  };
  if (depth > 0 && !link_status(folder + "/HEAD"))
    return descend(folder);  // A submodule's name may hold slashes.
  found.push_back(folder);
  descend(folder + "/modules");
  descend(folder + "/worktrees");
}

class Surveyor {
 public:
  explicit Surveyor(const Policy& policy) : policy_{policy} {
    timespec now{};
    clock_gettime(CLOCK_REALTIME_COARSE, &now);  // The clock that stamps files.
    baseline_ = {.run_id = policy.run_id,
                 .workspace = policy.workspace,
                 .write_roots = policy.write_roots,
                 .started_nanos = now.tv_sec * kNanosPerSecond + now.tv_nsec};
  }

  Baseline survey(Sealing sealing, Strings also_sealed) {
    baseline_.has_mounts = sealing == Sealing::by_mounts;
    Strings repositories = policy_.git_dirs;
    const std::string dot_git = policy_.workspace + "/.git";
    if (const auto status = link_status(dot_git); status && is_writable(dot_git)) {
      if (!S_ISDIR(status->st_mode)) baseline_.sealed.push_back(dot_git);
      if (S_ISREG(status->st_mode)) baseline_.files[dot_git] = file_identity(dot_git);
      repositories.push_back(git_dir_of(policy_.workspace));
    } else if (is_bare_repository(policy_.workspace)) {
      repositories.push_back(policy_.workspace);
    }
    for (const std::string& repository : repositories) {
      if (!is_writable(repository) || contains(baseline_.git_dirs, repository)) continue;
      for (const std::string& git_dir : git_dirs_under(repository)) watch_git_dir(git_dir);
    }
    for (const ProtectedPath& entry : protected_paths(policy_)) {
      if (entry.protection == Protection::runs_later) watch(entry.pattern);
    }
    also_sealed.push_back(sealed_folder(policy_));
    for (const std::string& path : also_sealed) {
      if (!path.empty() && sealing != Sealing::none) watch(path);
    }
    if (!baseline_.git_dirs.empty()) watch_users_hooks(baseline_.git_dirs[0]);
    if (is_writable(policy_.workspace)) save_nested_repositories();
    for (const std::string& path : sealing == Sealing::none ? baseline_.sealed : Strings{}) save(path);
    return std::move(baseline_);
  }

 private:
  bool is_writable(std::string_view path) const { return is_within_any(path, policy_.write_roots); }

  /// False if it needs no watching: no sandbox can change it, or the user granted this very path.
  bool watch(const std::string& path) {
    if (baseline_.files.contains(path) || contains(policy_.write_roots, path)) return false;
    const auto [resolved, is_there] = resolver_.resolve(path);
    // From outside the write roots only a link can lead into them, as from home to a folder of dot files.
    if (!is_writable(path) && (resolved == path || !link_status(path))) return false;
    const Strings links = resolved == path ? Strings{} : links_on_the_way(path, policy_.write_roots);
    if (links.empty() && !is_writable(resolved)) return false;
    if (is_within(policy_.workspace, resolved)) return false;
    const std::string& identity = baseline_.files[path] =
        is_there || resolved != path ? file_identity(resolved) : "";
    baseline_.sealed.insert(baseline_.sealed.end(), links.begin(), links.end());
    if (!identity.empty() && is_writable(resolved)) baseline_.sealed.push_back(resolved);
    return true;
  }

  void watch_hooks(const std::string& folder) {
    if (!watch(folder)) return;
    baseline_.hook_folders.push_back(folder);
    for (const FolderEntry& hook : list_folder(folder)) {
      if (hook.is_link) watch(resolve_path(join_path(folder, hook.name)));
    }
  }

  void watch_git_dir(const std::string& git_dir) {
    if (contains(baseline_.git_dirs, git_dir)) return;
    baseline_.git_dirs.push_back(git_dir);
    watch_hooks(git_dir + "/hooks");
    watch_config(git_dir + "/config", git_dir);
    watch_config(git_dir + "/config.worktree", git_dir);
  }

  void watch_hooks_path(const std::string& value, const std::string& git_dir) {
    const std::string_view top = file_name(git_dir) == ".git" ? parent_path(git_dir) : policy_.workspace;
    const std::string folder = normalize_path(join_path(top, expand_home(value, policy_.home)));
    // Husky's stubs in .husky/_ run the scripts one folder up.
    watch_hooks(file_name(folder) == "_" ? std::string{parent_path(folder)} : folder);
  }

  void watch_users_hooks(const std::string& git_dir) {
    for (const GitSetting& setting : load_users_git_config(policy_.home, git_dir)) {
      if (setting.key() == "core.hookspath") watch_hooks_path(setting.value, git_dir);
    }
  }

  /// These are not sealed, so that they can be removed or moved like any folder.
  void save_nested_repositories() {
    const auto top = link_status(policy_.workspace);
    if (!top || std::cmp_greater(top->st_size, kSmallFolderBytes)) return;
    for (const FolderEntry& entry : list_folder(policy_.workspace)) {
      const std::string git_dir = concat(policy_.workspace, "/", entry.name, "/.git");
      if (!entry.is_folder || !is_folder(git_dir) || resolve_path(git_dir) != git_dir) continue;
      watch_config(git_dir + "/config", "");
      if (!contains(policy_.write_roots, git_dir + "/hooks")) save(git_dir + "/hooks");
    }
  }

  void save(const std::string& path) {
    constexpr std::size_t kMostBytes = std::size_t{8} << 20;
    const auto status = link_status(path);
    if (!status || path.ends_with(".sample")) return;
    if (S_ISDIR(status->st_mode)) {
      baseline_.saved_folders.push_back(path);
      for (const FolderEntry& entry : list_folder(path)) save(join_path(path, entry.name));
    } else if (auto file = saved_bytes_ < kMostBytes ? SavedFile::of(path) : std::nullopt) {
      saved_bytes_ += path.size() + file->content.size();
      baseline_.saved.emplace(path, std::move(*file));
    }
  }

  /// With no `git_dir`, what the settings name is not watched.
  void watch_config(const std::string& path, const std::string& git_dir) {
    if (contains(policy_.write_roots, path) || baseline_.git_settings.contains(path)) return;
    if (const auto status = link_status(path); status && S_ISLNK(status->st_mode)) {
      watch(path);  // Git's own edits would go through it, so it can't be told from a planted one later.
      return;
    }
    baseline_.git_settings[path];
    for (const GitSetting& setting : parse_git_config(read_file(path, kMaxGitConfigBytes).value_or(""))) {
      if (!starts_program(setting)) continue;
      baseline_.git_settings[path].push_back(setting.fingerprint());
      if (git_dir.empty()) continue;
      if (setting.key() == "core.hookspath") watch_hooks_path(setting.value, git_dir);
      if (setting.section.starts_with("include")) {
        const std::string named = expand_home(setting.value, policy_.home);
        const std::string included = normalize_path(join_path(parent_path(path), named));
        if (is_writable(included)) watch_config(included, git_dir);
      }
    }
  }

  const Policy& policy_;
  PathResolver resolver_;
  Baseline baseline_;
  std::size_t saved_bytes_ = 0;
};

}  // namespace

Baseline take_baseline(const Policy& policy, Sealing sealing, const Strings& also_sealed) {
  return Surveyor{policy}.survey(sealing, also_sealed);
}

bool is_bare_repository(const std::string& folder) {
  return link_status(folder + "/HEAD") && is_folder(folder + "/objects") && is_folder(folder + "/refs");
}

std::string file_identity(const std::string& path) {
  const auto status = link_status(path);
  return status ? concat(std::to_string(status->st_dev), ":", std::to_string(status->st_ino)) : "";
}

Strings links_on_the_way(const std::string& path, const Strings& roots) {
  Strings links;
  for (const Link& link : links_in_path(path)) {
    if (is_within_any(link.path, roots)) links.push_back(link.path);
  }
  return links;
}

std::string git_dir_of(const std::string& top) {
  std::string dot_git = join_path(top, ".git");
  const auto status = link_status(dot_git);
  if (!status) return {};
  if (S_ISDIR(status->st_mode)) return dot_git;
  const std::string named =
      is_folder(dot_git) ? resolve_path(dot_git) : read_git_pointer(dot_git, "gitdir: ");
  return !named.empty() && link_status(named + "/HEAD") ? named : "";
}

Strings git_dirs_under(const std::string& git_dir) {
  Strings found;
  collect_git_dirs(git_dir, 0, found);
  return found;
}

}  // namespace blastwall

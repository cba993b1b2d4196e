#include "workspace/guard/sweep.hpp"

#include <fcntl.h>

#include <cerrno>
#include <chrono>
#include <deque>
#include <set>

#include "base/clock.hpp"
#include "base/files.hpp"
#include "base/path.hpp"
#include "policy/git_config.hpp"
#include "policy/repository.hpp"
#include "workspace/guard/git_index.hpp"

namespace blastwall {
namespace {

constexpr int kDeepestSubmodule = 16;
constexpr std::uint64_t kSmallIndexBytes = 256U << 10U;
constexpr std::size_t kLargestIndexBytes = 256U << 20U;
constexpr int kMostFoldersSearched = 20'000;

struct Age {
  bool has_changed = false;
  bool is_new = false;
  std::uint64_t size = 0;
};

Age age_since(std::int64_t start, const std::string& path) {
  struct statx status{};
  if (statx(AT_FDCWD, path.c_str(), AT_SYMLINK_NOFOLLOW, STATX_CTIME | STATX_BTIME | STATX_SIZE, &status) !=
      0)
    return {};
  const auto is_recent = [&](const statx_timestamp& time) {
    return time.tv_sec * kNanosPerSecond + time.tv_nsec >= start;
  };
  return {is_recent(status.stx_ctime), (status.stx_mask & STATX_BTIME) != 0 && is_recent(status.stx_btime),
          status.stx_size};
}

/// A file that replaced another may have got its number.
bool was_made_since(const Baseline& baseline, const std::string& path) {
  // One that was made just before the baseline can bear a slightly later time.
  constexpr std::int64_t kClockSlack = 20'000'000;
  if (!age_since(baseline.started_nanos + kClockSlack, path).is_new) return false;
  // One from the future was stamped by another clock.
  const std::chrono::nanoseconds now = std::chrono::system_clock::now().time_since_epoch();
  return !age_since(now.count() + kClockSlack, path).is_new;
}

class Sweeper {
 public:
  Sweeper(const Baseline& baseline, SetAside& set_aside) : baseline_{baseline}, set_aside_{set_aside} {}

  std::vector<Planted> run() {
    for (const std::string& folder : baseline_.saved_folders) sweep_saved_folder(folder);
    for (const auto& [path, identity] : baseline_.files) {
      if (contains(baseline_.hook_folders, path)) {
        const std::string folder = resolve_path(path);
        const bool is_another = identity.empty() || file_identity(folder) != identity;
        if (is_another || was_made_since(baseline_, folder)) sweep_hooks(path, is_another);
      } else {
        sweep_file(path, identity);
      }
    }
    for (const auto& [path, known] : baseline_.git_settings) sweep_config(path, known);
    for (const std::string& git_dir : baseline_.git_dirs) sweep_repository(git_dir, true);
    if (!baseline_.git_dirs.empty() && file_name(baseline_.git_dirs[0]) == ".git") {
      sweep_work_tree(std::string{parent_path(baseline_.git_dirs[0])});  // It may be above the workspace.
    }
    if (is_writable(baseline_.workspace)) {
      sweep_work_tree(baseline_.workspace);
      if (is_bare_repository(baseline_.workspace)) sweep_repository(baseline_.workspace, true);
      search_for_repositories();
    }
    for (const auto& [path, file] : baseline_.saved) put_back(path, file);
    return std::move(planted_);
  }

 private:
  Age age_of(const std::string& path) const { return age_since(baseline_.started_nanos, path); }

  bool is_writable(std::string_view path) const { return is_within_any(path, baseline_.write_roots); }

  void report(std::string what, const Result<std::string>& place) {
    planted_.push_back({std::move(what), place.value_or(""), place ? "" : place.error().message});
  }

  void take(const std::string& path) {
    const auto saved = baseline_.saved.find(path);
    if (saved != baseline_.saved.end() && saved->second.is_at(path)) return;
    if (is_writable(path) && link_status(path)) report(path, set_aside_.move(path));
  }

  void sweep_saved_folder(const std::string& folder) {
    if (!link_status(folder) || resolve_path(std::string{parent_path(folder)}) != parent_path(folder)) return;
    if (!S_ISDIR(link_status(folder)->st_mode) || access(folder.c_str(), R_OK | X_OK) != 0)
      return take(folder);
    for (const FolderEntry& entry : list_folder(folder)) {
      const std::string path = join_path(folder, entry.name);
      if (!contains(baseline_.saved_folders, path) && !path.ends_with(".sample") && age_of(path).has_changed)
        take(path);
    }
  }

  /// Its folder comes back with it, but no more: the hooks of a repository that was removed stay gone.
  void put_back(const std::string& path, const SavedFile& file) {
    const std::string folder{parent_path(path)};
    if (resolve_path(folder) != folder || file.is_at(path)) return;
    Result<> restored = is_folder(folder) ? Result<>{} : set_aside_.put_back(folder, {S_IFDIR | 0755});
    if (!restored && !is_lack_of_room(restored.error())) return;
    take(path);
    if (restored) restored = set_aside_.put_back(path, file);
    if (restored) return;
    const bool awaits_room = is_lack_of_room(restored.error());
    planted_.push_back({awaits_room ? path : "a changed " + path, "", restored.error().message, awaits_room});
  }

  /// Takes a new link on the way to `path`, never what it leads to: that may be the user's own.
  bool take_new_link(const std::string& path) {
    for (const std::string& link : links_on_the_way(path, baseline_.write_roots)) {
      if (contains(baseline_.sealed, link) && !age_of(link).has_changed) continue;
      take(link);
      return true;
    }
    return false;
  }

  void sweep_file(const std::string& path, const std::string& identity) {
    const bool is_plainly_absent = !open_without_links(AT_FDCWD, path.c_str(), O_PATH) && errno == ENOENT &&
                                   path.find("..") == std::string::npos;
    if (is_plainly_absent || take_new_link(path) || is_in_sealed_folder(baseline_, path)) return;
    const std::string resolved = resolve_path(path);
    // A sealed file that is another one now was replaced from outside, unless its folder was moved.
    const bool can_be_swapped = resolved.find("/.git/") != std::string::npos;
    if (identity.empty() || (can_be_swapped && file_identity(resolved) != identity)) take(resolved);
  }

  void sweep_hooks(const std::string& path, bool takes_all) {
    if (takes_all || age_of(path).has_changed) {
      if (take_new_link(path)) return;
    }
    const std::string folder = resolve_path(path);
    if (is_folder(folder) && access(folder.c_str(), R_OK | X_OK) != 0) return take(folder);
    for (const FolderEntry& hook : list_folder(folder)) {
      const std::string file = join_path(folder, hook.name);
      if (!hook.name.ends_with(".sample") && (takes_all || age_of(file).has_changed)) take(file);
    }
  }

  void sweep_config(const std::string& path, const Strings& known) {
    if (!link_status(path) || take_new_link(path)) return;
    const std::string resolved = resolve_path(path);
    const auto text = read_file(resolved, kMaxGitConfigBytes);
    if (!text) return take(resolved);
    std::string kept;
    std::string removed;
    std::set<std::string> keys;
    std::size_t copied = 0;
    for (const GitSetting& setting : parse_git_config(*text)) {
      if (!starts_program(setting) || contains(known, setting.fingerprint())) continue;
      kept.append(*text, copied, setting.begin - copied);
      copied = setting.end;
      removed += format_git_setting(setting);
      keys.insert(concat(setting.section, ".", setting.subsection.empty() ? "" : "*.", setting.name));
    }
    if (removed.empty() || !is_writable(resolved)) return;
    auto place = set_aside_.rewrite(resolved, kept.append(*text, copied), removed);
    if (!place) place = set_aside_.move(resolved);
    report(concat(shorten(join(Strings{keys.begin(), keys.end()}, ", "), 200), " in ", path), place);
  }

  /// `is_ours` says that all of it is in the baseline or new. Of any other, only what has changed is judged.
  void sweep_repository(const std::string& top_git_dir, bool is_ours) {
    if (!is_writable(top_git_dir) || swept_.contains(top_git_dir)) return;
    for (const std::string& git_dir : git_dirs_under(top_git_dir)) {
      if (!swept_.insert(git_dir).second) continue;
      const auto is_suspect = [&](const std::string& path) { return is_ours || age_of(path).has_changed; };
      // This file sends git elsewhere for its hooks and settings. Only a linked work tree has one.
      const std::string pointer = git_dir + "/commondir";
      const bool is_linked = file_name(parent_path(git_dir)) == "worktrees" &&
                             read_git_pointer(pointer) == parent_path(parent_path(git_dir));
      if (!is_linked && is_suspect(pointer)) take(pointer);
      if (contains(baseline_.git_dirs, git_dir)) continue;
      sweep_hooks(git_dir + "/hooks", is_ours);
      for (const std::string& config : {git_dir + "/config", git_dir + "/config.worktree"}) {
        if (is_suspect(config) && !baseline_.git_settings.contains(config)) sweep_config(config, {});
      }
    }
  }

  void sweep_work_tree(const std::string& top, int depth = 0) {
    const std::string git_dir = git_dir_of(top);
    if (git_dir.empty() || depth > kDeepestSubmodule || !work_trees_.insert(top).second) return;
    const std::string dot_git = join_path(top, ".git");
    const bool was_redirected = git_dir != dot_git && age_of(dot_git).has_changed;
    sweep_repository(git_dir, top == baseline_.workspace || was_redirected || age_of(git_dir).is_new);
    for (const std::string& name : nested_in(top, git_dir)) {
      const std::string nested = resolve_path(join_path(top, name));
      if (is_writable(nested)) sweep_work_tree(nested, depth + 1);
    }
  }

  /// The repositories that git enters by itself. A large index is read only if the call changed it.
  Strings nested_in(const std::string& top, const std::string& git_dir) const {
    Strings names;
    for (const FolderEntry& entry : list_folder(git_dir)) {
      if (entry.name != "index" && !entry.name.starts_with("sharedindex.")) continue;
      const std::string index = join_path(git_dir, entry.name);
      const Age age = age_of(index);
      if (!age.has_changed && age.size > kSmallIndexBytes) continue;
      std::ranges::move(gitlinks_in(read_file(index, kLargestIndexBytes).value_or("")),
                        std::back_inserter(names));
    }
    const auto modules = read_file(join_path(top, ".gitmodules"), kMaxGitConfigBytes);
    for (const GitSetting& setting : parse_git_config(modules.value_or(""))) {
      if (setting.name == "path") names.push_back(setting.value);
    }
    return names;
  }

  /// Looks in the workspace's own folders, and further down only where a folder has changed.
  void search_for_repositories() {
    const Age top = age_of(baseline_.workspace);
    if (!top.has_changed && top.size > kSmallFolderBytes) return;
    std::deque<std::string> folders{baseline_.workspace};
    for (int searched = 0; !folders.empty() && searched < kMostFoldersSearched; folders.pop_front()) {
      for (const FolderEntry& entry : list_folder(folders.front())) {
        if (!entry.is_folder || entry.name == ".git" || ++searched > kMostFoldersSearched) continue;
        const std::string folder = join_path(folders.front(), entry.name);
        sweep_work_tree(folder);
        if (is_bare_repository(folder)) sweep_repository(folder, age_of(folder).is_new);
        if (age_of(folder).has_changed) folders.push_back(folder);
      }
    }
  }

  const Baseline& baseline_;
  SetAside& set_aside_;
  std::set<std::string> swept_;
  std::set<std::string> work_trees_;
  std::vector<Planted> planted_;
};

}  // namespace

bool is_in_sealed_folder(const Baseline& baseline, const std::string& path) {
  const std::string folder{parent_path(path)};
  const auto known = baseline.files.find(folder);
  return known != baseline.files.end() && contains(baseline.sealed, folder) &&
         !contains(baseline.hook_folders, folder) && known->second == file_identity(folder) &&
         !age_since(baseline.started_nanos, folder).is_new;
}

Strings lifted_seals(const Baseline& baseline) {
  if (!baseline.has_mounts) return {};
  Strings lifted;
  for (const auto& [path, identity] : baseline.files) {
    if (identity.empty() || is_in_sealed_folder(baseline, path)) continue;
    const std::string resolved = resolve_path(path);
    const std::string now = file_identity(resolved);
    if (now.empty() || !contains(baseline.sealed, resolved) || contains(lifted, resolved)) continue;
    if (now != identity || was_made_since(baseline, resolved)) lifted.push_back(resolved);
  }
  return lifted;
}

std::vector<Planted> sweep(const Baseline& baseline, SetAside& set_aside) {
  return Sweeper{baseline, set_aside}.run();
}

}  // namespace blastwall

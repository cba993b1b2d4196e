#include "policy/host_files.hpp"

#include <fcntl.h>

#include "base/files.hpp"
#include "base/path.hpp"
#include "policy/git_config.hpp"
#include "policy/repository.hpp"

namespace blastwall {
namespace {

constexpr int kDeepestLook = 6;
constexpr int kMostLinks = 4;
/// A folder of this size holds about a thousand names. A larger one is asked for the table's names.
constexpr off_t kLargestListed = 32768;

/// For a folder of hooks that holds ordinary files too.
constexpr std::string_view kHookNames =
    "applypatch-msg pre-applypatch post-applypatch pre-commit pre-merge-commit prepare-commit-msg commit-msg "
    "post-commit pre-rebase post-checkout post-merge pre-push pre-receive update proc-receive post-receive "
    "post-update reference-transaction push-to-checkout pre-auto-gc post-rewrite sendemail-validate "
    "post-index-change";

Strings names_to_try(const std::string& folder) {
  const auto status = link_status(folder);
  if (!status) return {};
  if (status->st_size > kLargestListed) return first_host_names();
  Strings names;
  for (FolderEntry& entry : list_folder(folder)) names.push_back(std::move(entry.name));
  return names;
}

}  // namespace

HostUse HostFiles::use_of(const std::string& path) {
  if (!std::exchange(has_surveyed_home_, true)) survey_home();
  Strings above;
  for (std::string folder{parent_path(path)};
       !surveyed_.contains(folder) && is_within_any(folder, policy_.write_roots);
       folder = parent_path(folder)) {
    above.push_back(folder);
    if (folder == "/") break;
  }
  for (const std::string& folder : above) survey(folder);
  const HostUse named = use_by_names(path);
  return is_run_by_host(named) ? named : std::max(named, use_in_unnamed_git_data(path, true));
}

std::optional<HostUse> HostFiles::known_use_of(const std::string& path) const {
  if (!has_surveyed_home_ || !surveyed_.contains(std::string{parent_path(path)}) ||
      use_in_unnamed_git_data(path, false) != HostUse::none)
    return std::nullopt;
  return use_by_names(path);
}

HostUse HostFiles::use_by_names(std::string_view path) const { return use_by_names(path, kMostLinks); }

HostUse HostFiles::use_by_names(std::string_view path, int links_left) const {
  HostUse found = host_use_by_name(policy_, path);
  if (learned_.empty() || is_run_by_host(found)) return found;
  const std::string key = folded(path);
  for (std::string_view above = key; above.size() > 1; above = parent_path(above)) {
    const auto entry = learned_.find(above);
    if (entry == learned_.end()) continue;
    if (above == key || is_run_by_host(entry->second.use)) found = std::max(found, entry->second.use);
    for (const std::string& link : links_left > 0 ? entry->second.links : std::set<std::string>{})
      found = std::max(found, use_by_names(link + key.substr(above.size()), links_left - 1));
  }
  const auto beneath = learned_.lower_bound(key + "/");
  return beneath != learned_.end() && is_within(beneath->first, key) ? std::max(found, HostUse::way) : found;
}

/// A bare repository, or a submodule's data. Unless it may look, any folder could be one.
HostUse HostFiles::use_in_unnamed_git_data(std::string_view path, bool may_look) const {
  for (std::string_view folder = parent_path(path); folder.size() > 1; folder = parent_path(folder)) {
    const std::string_view inside = path.substr(folder.size() + 1);
    const HostUse use = use_in_git_data(folded(inside));
    if (use == HostUse::none) continue;
    if (!may_look) return use;
    const auto grants_it = [&](const std::string& root) {
      return root.size() > folder.size() && is_within(path, root);
    };
    if (is_git_data(folder, true) && std::ranges::none_of(policy_.write_roots, grants_it)) return use;
  }
  return HostUse::none;
}

bool HostFiles::is_or_will_be(const std::string& path) const {
  return expected_.contains(path) || link_status(path);
}

bool HostFiles::is_git_data(std::string_view folder, bool counts_expected) const {
  const auto has = [&](std::string_view name) {
    const std::string path = join_path(folder, name);
    return counts_expected ? is_or_will_be(path) : link_status(path).has_value();
  };
  return has("HEAD") && (has("commondir") || (has("objects") && has("refs")));
}

std::optional<std::string> HostFiles::guarded_name_of(FileId file) const {
  for (const std::string& path : followed_) {
    struct statx status{};
    if (statx(AT_FDCWD, path.c_str(), 0, STATX_INO | STATX_BTIME, &status) == 0 && FileId::of(status) == file)
      return path;
  }
  return std::nullopt;
}

bool HostFiles::holds_restraint(const std::string& folder) {
  static_cast<void>(use_of(folder));
  return std::ranges::any_of(followed_, [&](const std::string& path) {
    return is_within(path, folder) && use_by_names(path) == HostUse::restraint && link_status(path);
  });
}

void HostFiles::look_again() {
  has_surveyed_home_ = false;
  surveyed_.clear();
  followed_.clear();
}

void HostFiles::forget() {
  look_again();
  learned_.clear();
  expected_.clear();
}

void HostFiles::survey_home() {
  users_hooks_folders_.clear();
  const std::string own_data = policy_.git_dirs.empty() ? "" : policy_.git_dirs.front();
  for (const GitSetting& setting : load_users_git_config(policy_.home, own_data)) {
    if (setting.key() == "core.hookspath") users_hooks_folders_.push_back(setting.value);
  }
  for (const std::string& file : {policy_.home + "/.gitconfig", users_git_folder(policy_.home) + "/config"})
    survey_settings(file, "", kMostLinks);
  for (const std::string& path : home_programs(policy_)) {
    const HostUse named = host_use_by_name(policy_, path);
    if (named == HostUse::none) add(path, HostUse::program);
    if (named != HostUse::none && !is_within_any(path, policy_.write_roots)) follow(path, path, 1);
  }
  // A link in the home folder may lead into the workspace, as to a repository of dot files.
  for (const char* name : {"/.claude", "/.codex", "/.gemini", "/.cursor", "/.agents"})
    follow(policy_.home + name, policy_.home + name, 2);
  for (const std::string& path : {policy_.policy_file, policy_.agent.hook_program}) {
    if (!path.empty()) add(path, HostUse::restraint);
  }
  if (const auto repository = find_repository(policy_.workspace, policy_.home))
    survey_repository(repository->top, repository->git_dir);
}

void HostFiles::survey(const std::string& folder) {
  if (!surveyed_.insert(folder).second || folder.find("/.git/") != kNowhere || folder.ends_with("/.git"))
    return;
  for (const std::string& name : names_to_try(folder)) {
    if (name == "HEAD" && is_git_data(folder)) survey_repository(folder, folder);
    if (!could_start_host_path(name)) continue;
    const std::string path = join_path(folder, name);
    const HostUse use = host_use_by_name(policy_, path);
    if (use == HostUse::git_pointer) {
      const std::string git_dir = is_folder(path) ? resolve_path(path) : read_git_pointer(path, "gitdir: ");
      if (git_dir != path && !git_dir.empty()) learn(git_dir, HostUse::none, path);
      survey_repository(folder, git_dir);
    } else if (use != HostUse::none) {
      follow(path, path, kDeepestLook);
    }
  }
}

void HostFiles::add(const std::string& path, HostUse use) {
  learn(path, use, "");
  if (is_run_by_host(use)) follow(path, path, kDeepestLook);
}

void HostFiles::learn(const std::string& target, HostUse use, const std::string& link) {
  const auto is_at_or_beneath = [&](const std::string& root) { return is_within(root, target); };
  // Outside the roots it matters only as the name under which a link's target is guarded.
  if (is_run_by_host(use) && std::ranges::any_of(policy_.write_roots, is_at_or_beneath)) return;
  if (!link.empty() && is_run_by_host(use_by_names(link)) &&
      std::ranges::any_of(policy_.write_roots, is_at_or_beneath))
    return;
  Learned& learned = learned_[folded(target)];
  learned.use = std::max(learned.use, use);
  if (!link.empty()) learned.links.insert(link);
}

/// The host finds `path` under the name `known_as`.
void HostFiles::follow(const std::string& path, const std::string& known_as, int depth_left) {
  if (!followed_.insert(path).second) return;
  const std::string real = resolve_path(path);
  if (real != path) {
    learn(real, HostUse::none, known_as);
    followed_.insert(real);
    for (const Link& link : links_in_path(path)) {
      if (!is_within(path, link.path) || link.path != known_as)
        learn(link.path, link.target == real ? HostUse::program : HostUse::way, "");
      if (link.target != real && is_within(real, link.target))
        learn(link.path + real.substr(link.target.size()), HostUse::none, known_as);
    }
  }
  for (const FolderEntry& entry : depth_left > 0 ? list_folder(real) : std::vector<FolderEntry>{}) {
    const std::string inner = join_path(known_as, entry.name);
    if (is_dependency_folder(entry.name) || use_by_names(inner) == HostUse::none) continue;
    if (entry.is_folder || entry.is_link) {
      follow(join_path(real, entry.name), inner, depth_left - 1);
    } else {
      followed_.insert(join_path(real, entry.name));
    }
  }
}

void HostFiles::survey_repository(const std::string& top, const std::string& git_dir) {
  if (git_dir.empty()) return;
  std::string shared = read_git_pointer(git_dir + "/commondir");
  if (shared.empty()) shared = git_dir;
  // The table knows these names under .git, wherever they are.
  follow(shared + "/hooks", top + "/.git/hooks", kDeepestLook);
  for (const std::string& file : {shared + "/config", git_dir + "/config.worktree"}) {
    follow(file, top + "/.git/config", 0);
    survey_settings(file, top, kMostLinks);
  }
  for (const std::string& value : users_hooks_folders_) add_hooks_folder(value, top);
}

void HostFiles::survey_settings(const std::string& file, const std::string& top, int depth_left) {
  for (const GitSetting& setting : parse_git_config(read_file(file, kMaxGitConfigBytes).value_or(""))) {
    if (setting.key() == "core.hookspath") add_hooks_folder(setting.value, top);
    if (!setting.section.starts_with("include") || setting.name != "path") continue;
    const std::string included =
        normalize_path(join_path(parent_path(file), expand_home(setting.value, policy_.home)));
    add(included, HostUse::git_settings);
    if (depth_left > 0) survey_settings(included, top, depth_left - 1);
  }
}

void HostFiles::add_hooks_folder(const std::string& value, const std::string& top) {
  const std::string named = expand_home(value, policy_.home);
  if (top.empty() && !named.starts_with('/')) return;
  std::string folder = normalize_path(join_path(top, named));
  // Husky's stubs in .husky/_ run the scripts one folder up.
  if (file_name(folder) == "_") folder = parent_path(folder);
  if (!is_within(top, folder) && !is_within(policy_.workspace, folder)) return add(folder, HostUse::program);
  for (const std::string_view name : split(kHookNames, ' ')) add(join_path(folder, name), HostUse::program);
}

bool HostFiles::leads_out_of(const std::string& folder) const {
  const std::string key = folded(folder);
  const std::string workspace = folded(policy_.workspace);
  return std::ranges::any_of(learned_, [&](const auto& entry) {
    return !is_within(entry.first, key) && is_within(entry.first, workspace) &&
           entry.first.find("/.git/") == kNowhere;
  });
}

}  // namespace blastwall

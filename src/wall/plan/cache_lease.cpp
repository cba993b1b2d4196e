#include "wall/plan/cache_lease.hpp"

#include <linux/magic.h>
#include <sys/statfs.h>

#include <ctime>

#include "base/files.hpp"
#include "base/proc_reading.hpp"
#include "policy/cache_shelf.hpp"
#include "wall/plan/cache_folders.hpp"
#include "wall/plan/overlay.hpp"

namespace blastwall::wall {
namespace {

constexpr std::string_view kLevelWithoutMounts = "landlock";
constexpr time_t kSecondsUntilRetry = time_t{24} * 3600;
/// Each part is a mount, and pre-commit has one for each version of each hook.
constexpr std::size_t kMostPartsForAnyProject = 16;

/// These can be an overlay's upper layer, and can be id-mapped.
bool is_local_file_system(const std::string& path) {
  struct statfs status{};
  return statfs(path.c_str(), &status) == 0 &&
         contains(std::array<std::uint32_t, 5>{EXT4_SUPER_MAGIC, XFS_SUPER_MAGIC, BTRFS_SUPER_MAGIC,
                                               F2FS_SUPER_MAGIC, TMPFS_MAGIC},
                  static_cast<std::uint32_t>(status.f_type));
}

}  // namespace

std::string caches_without_mounts(const Policy& policy) {
  return join_path(project_caches(policy), kLevelWithoutMounts);
}

std::shared_ptr<CacheLease> CacheLease::take(const Spec& spec, const Identity& identity,
                                             const Strings& fresh) {
  auto lease = std::make_shared<CacheLease>(spec, identity);
  const std::vector<Cache> caches = caches_of(lease->policy_);
  if (caches.empty() || !lease->open(spec.has_namespaces)) return nullptr;
  for (const Cache& cache : caches) {
    const std::string_view tool = cache.kind.name.substr(0, cache.kind.name.find('-'));
    lease->add(cache, spec, contains(fresh, tool));
  }
  for (const CacheLayers& layers : lease->layers_) {
    if (!layers.overlay().slot.empty()) lease->view_.overlays.push_back(layers.overlay());
  }
  return lease;
}

/// The files belong to the sandbox's identity on the host, so each identity has a folder.
bool CacheLease::open(bool has_namespaces) {
  const std::string name =
      has_namespaces ? "full-" + std::to_string(identity_.host_uid) : std::string{kLevelWithoutMounts};
  view_.folder = join_path(project_caches(policy_), name);
  view_.may_link = !has_namespaces;
  project_ = hold_on_shelf(project_caches(policy_));
  level_ = provide_folder(project_, name, identity_);
  own_ = provide_folder(level_, kOwnCaches, identity_);
  if (!own_ || !has_namespaces) return static_cast<bool>(own_);
  const std::string refusal = join_path(view_.folder, kOverlayRefused);
  const auto refused = link_status(refusal);
  if (refused && refused->st_mtime + kSecondsUntilRetry < time(nullptr)) unlink(refusal.c_str());
  may_overlay_ = !refused && (identity_.is_spare || identity_.host_uid == geteuid()) &&
                 is_local_file_system(view_.folder);
  kept_of_home_ =
      open_without_links(level_.get(), (CacheLayers::folder_for(policy_.home) + "/kept").c_str(), O_PATH);
  return true;
}

/// Whether anything was ever put in the plain folder, whose time is 0 until then. Nothing if it can't be
/// made.
std::optional<bool> CacheLease::provide_own(const Fd& parent, const std::string& name) const {
  struct stat status{};
  if (fstatat(parent.get(), name.c_str(), &status, AT_SYMLINK_NOFOLLOW) == 0) {
    if (S_ISDIR(status.st_mode)) return status.st_mtime != 0;
    remove_in(parent, name);
  }
  const Fd folder = provide_folder(parent, name, identity_);
  const std::array<timespec, 2> never{};
  return folder ? std::optional{futimens(folder.get(), never.data()) != 0 || !names_in(folder).empty()}
                : std::nullopt;
}

Strings CacheLease::users_parts(const Cache& cache) const {
  Strings parts;
  if (!cache.kind.is_shown_in_parts()) return parts;
  for (FolderEntry& entry : list_folder(cache.folder)) {
    if (entry.is_folder && may_show(policy_, cache, join_path(cache.folder, entry.name)))
      parts.push_back(std::move(entry.name));
  }
  if (parts.size() > kMostPartsForAnyProject && !is_used_by_project(policy_, cache.kind)) parts.clear();
  return parts;
}

/// Adds the parts that the user has removed and the project has changed. False if one can't be shown.
bool CacheLease::overlay_parts(const Cache& cache, const std::string& base, Strings& parts) {
  const OpenedUp top{own_, std::string{cache.kind.name}};
  const std::string path = concat(CacheLayers::folder_for(base), "/kept", cache.folder.substr(base.size()));
  const Fd kept = open_without_links(level_.get(), path.c_str(), O_RDONLY | O_DIRECTORY);
  for (std::string& name : names_in(kept)) {
    if (contains(parts, name) || !may_show(policy_, cache, join_path(cache.folder, name))) continue;
    if (unlinkat(kept.get(), name.c_str(), AT_REMOVEDIR) == 0) {
      unlinkat(top.folder.get(), name.c_str(), AT_REMOVEDIR);
    } else if (errno == ENOTEMPTY) {
      parts.push_back(std::move(name));
    }
  }
  return std::ranges::all_of(parts, [&](const std::string& part) {
    return provide_own(top.folder, part).has_value() &&
           layers_over(base).add(cache, join_path(cache.folder, part), own_);
  });
}

void CacheLease::add(const Cache& cache, const Spec& spec, bool is_fresh) {
  const std::optional<bool> is_written = provide_own(own_, std::string{cache.kind.name});
  if (!is_written) return;
  auto users = link_status(cache.folder);
  if (is_fresh || (users && !S_ISDIR(users->st_mode))) users.reset();
  std::string base = may_overlay_ && users ? base_for(cache, *users) : "";
  // The project's layer stays in use when the user removes their own cache.
  if (may_overlay_ && !users && !is_fresh && kept_of_home_ && is_within(cache.folder, policy_.home) &&
      faccessat(kept_of_home_.get(), &cache.folder[policy_.home.size() + 1], F_OK, AT_SYMLINK_NOFOLLOW) == 0)
    base = policy_.home;
  const bool is_in_parts = cache.kind.is_shown_in_parts();
  const bool is_read = !spec.has_namespaces && users && *cache.kind.linked != '\0';
  Strings parts = users && (is_read || !base.empty()) ? users_parts(cache) : Strings{};
  if (spec.lasts && users && (!base.empty() || (is_read && is_in_parts)))
    followed_.push_back({cache, base, users->st_ino, parts});
  if (!base.empty() &&
      !(is_in_parts ? overlay_parts(cache, base, parts) : layers_over(base).add(cache, cache.folder, own_))) {
    base.clear();
    parts.clear();
  }
  if (users && !base.empty() && (!is_in_parts || !parts.empty()))
    layers_over(base).add_records(cache, spec.lasts);
  if (users && (base.empty() || is_in_parts))
    seeds_.push_back({cache, base.empty() ? Seed::all : Seed::top_files});
  const bool is_unused = spec.has_namespaces && !spec.lasts && !users && base.empty() && !*is_written &&
                         is_within(cache.folder, policy_.home) && !cache.kind.is_marked_in(policy_.workspace);
  view_.caches.push_back({&cache.kind, cache.folder, std::move(base), users.has_value(),
                          is_read && !is_in_parts, is_unused, std::move(parts)});
}

/// The folder to lay an overlay on. Empty if none would show the cache and let it be changed.
std::string CacheLease::base_for(const Cache& cache, const struct stat& users) {
  if (!identity_.is_spare && (users.st_uid != geteuid() || users.st_gid != getegid())) return "";
  if (!mount_points_) mount_points_ = mount_points().value_or(Strings{});
  const auto will_do = [&](const std::string& base) {
    return !has_mount_beneath(base, *mount_points_) && (!identity_.is_spare || is_local_file_system(base));
  };
  // Root's sandbox stands for the owner of the overlay's top folder.
  if (!home_) home_.emplace(will_do(policy_.home) ? link_status(policy_.home) : std::nullopt);
  if (const auto& home = *home_; home && is_within(cache.folder, policy_.home) &&
                                 home->st_uid == users.st_uid && home->st_gid == users.st_gid)
    return policy_.home;
  return will_do(cache.folder) ? cache.folder : "";
}

CacheLayers& CacheLease::layers_over(const std::string& base) {
  const auto found =
      std::ranges::find_if(layers_, [&](const CacheLayers& layers) { return layers.overlay().base == base; });
  return found != layers_.end() ? *found : layers_.emplace_back(policy_, level_, base, identity_);
}

bool CacheLease::follow_user() {
  return std::ranges::all_of(followed_, [&](const Followed& followed) {
    const auto users = link_status(followed.cache.folder);
    if (!users || users->st_ino != followed.inode || users_parts(followed.cache) != followed.parts)
      return false;
    for (CacheLayers& layers : layers_) {
      if (layers.overlay().base == followed.base) layers.add_records(followed.cache, true);
    }
    return true;
  });
}

void CacheLease::fill() const {
  for (const CacheLayers& layers : layers_) layers.set_work_aside();
  seed_caches(policy_, seeds_, level_, identity_, view_.may_link);
}

void CacheLease::tidy_up() const {
  for (const CacheLayers& layers : layers_) layers.remove_old_work();
}

}  // namespace blastwall::wall

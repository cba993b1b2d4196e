#include "wall/plan/cache_lease.hpp"

#include <linux/magic.h>
#include <sys/statfs.h>

#include <ctime>

#include "base/files.hpp"
#include "base/proc_reading.hpp"
#include "policy/cache_shelf.hpp"
#include "wall/plan/cache_folders.hpp"
#include "wall/plan/cache_seeds.hpp"
#include "wall/plan/overlay.hpp"

namespace blastwall::wall {
namespace {

constexpr std::string_view kLevelWithoutMounts = "landlock";
constexpr time_t kSecondsUntilRetry = time_t{24} * 3600;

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

std::shared_ptr<CacheLease> CacheLease::take(const Spec& spec, const Identity& identity) {
  const std::vector<Cache> caches = caches_of(spec.policy);
  auto lease = std::make_shared<CacheLease>(spec, identity);
  if (caches.empty() || !lease->open(spec.has_namespaces)) return nullptr;
  for (const Cache& cache : caches) lease->add(cache, spec);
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
  project_ = hold_project_caches(policy_);
  level_ = provide_folder(project_, name, identity_);
  own_ = provide_folder(level_, kOwnCaches, identity_);
  if (!own_ || !has_namespaces) return static_cast<bool>(own_);
  const std::string refusal = join_path(view_.folder, kOverlayRefused);
  const auto refused = link_status(refusal);
  if (refused && refused->st_mtime + kSecondsUntilRetry < time(nullptr)) unlink(refusal.c_str());
  may_overlay_ = !refused && (identity_.is_spare || identity_.host_uid == geteuid()) &&
                 is_local_file_system(view_.folder);
  has_home_layers_ = faccessat(level_.get(), CacheLayers::folder_for(policy_.home).c_str(), F_OK, 0) == 0;
  return true;
}

/// Whether anything was ever put in the plain folder, whose time is 0 until then. Nothing if it can't be
/// made.
std::optional<bool> CacheLease::provide_own(const Cache& cache) const {
  const std::string name{cache.kind.name};
  struct stat status{};
  if (fstatat(own_.get(), name.c_str(), &status, AT_SYMLINK_NOFOLLOW) == 0) {
    if (S_ISDIR(status.st_mode)) return status.st_mtime != 0;
    remove_in(own_, name);
  }
  const Fd folder = provide_folder(own_, name, identity_);
  const std::array<timespec, 2> never{};
  return folder ? std::optional{futimens(folder.get(), never.data()) != 0 || !names_in(folder).empty()}
                : std::nullopt;
}

void CacheLease::add(const Cache& cache, const Spec& spec) {
  const std::optional<bool> is_written = provide_own(cache);
  if (!is_written) return;
  auto users = link_status(cache.folder);
  if (users && !S_ISDIR(users->st_mode)) users.reset();
  std::string base = may_overlay_ && users ? base_for(cache, *users) : "";
  // The project's layer stays in use when the user removes their own cache.
  if (may_overlay_ && !users && has_home_layers_ && is_within(cache.folder, policy_.home) &&
      exists(concat(view_.folder, "/", CacheLayers::folder_for(policy_.home), "/kept",
                    cache.folder.substr(policy_.home.size()))))
    base = policy_.home;
  if (!base.empty() && !layers_over(base).add(cache, users ? &*users : nullptr, own_)) base.clear();
  if (base.empty() && users) copied_.push_back(cache);
  const bool is_read = !spec.has_namespaces && users && *cache.kind.linked != '\0';
  const bool is_unused = spec.has_namespaces && !spec.lasts && !users && base.empty() && !*is_written &&
                         is_within(cache.folder, policy_.home) && !cache.kind.is_marked_in(policy_.workspace);
  view_.caches.push_back({&cache.kind, cache.folder, std::move(base), users.has_value(), is_read, is_unused});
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
  return found != layers_.end() ? *found : layers_.emplace_back(level_, base, identity_);
}

bool CacheLease::follow_user() {
  bool is_current = true;
  for (CacheLayers& layers : layers_) is_current &= layers.follow_user();
  return is_current;
}

void CacheLease::fill() const {
  for (const CacheLayers& layers : layers_) layers.clear_work_folder();
  seed_caches(policy_, copied_, level_, identity_, view_.may_link);
}

}  // namespace blastwall::wall

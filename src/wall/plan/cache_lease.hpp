#pragma once

#include <sys/stat.h>

#include <list>
#include <memory>

#include "wall/plan/cache_layers.hpp"
#include "wall/plan/cache_seeds.hpp"

namespace blastwall::wall {

/// The folder for the project's caches at the level without namespaces.
[[nodiscard]] std::string caches_without_mounts(const Policy& policy);

/// One sandbox's use of its project's caches. It must outlive the sandbox's processes.
///
/// A cache is an overlay on the user's where that can be mounted. All those in the home folder share one,
/// because an overlay is slow to mount. Any other is a plain folder in `own`, which starts as a copy. So is
/// the top of a cache that is shown in parts, and each part is mounted in it from the overlay.
class CacheLease {
 public:
  /// Null if the policy has no caches, or the state folder can't take them. The caches of the `fresh` tools
  /// start empty.
  [[nodiscard]] static std::shared_ptr<CacheLease> take(const Spec& spec, const Identity& identity,
                                                        const Strings& fresh);
  CacheLease(const Spec& spec, Identity identity) : policy_{spec.policy}, identity_{std::move(identity)} {}

  [[nodiscard]] const CacheView& view() const { return view_; }
  /// The slow part of the work, which can wait until the sandbox's identity is certain.
  void fill() const;
  /// What can wait until the sandbox is being raised.
  void tidy_up() const;
  /// Takes in the user's new records. False if only a new sandbox can show the caches as they are now.
  [[nodiscard]] bool follow_user();

 private:
  struct Followed {
    Cache cache;
    std::string base;
    ino_t inode;
    Strings parts;
  };

  bool open(bool has_namespaces);
  std::optional<bool> provide_own(const Fd& parent, const std::string& name) const;
  Strings users_parts(const Cache& cache) const;
  bool overlay_parts(const Cache& cache, const std::string& base, Strings& parts);
  void add(const Cache& cache, const Spec& spec, bool is_fresh);
  std::string base_for(const Cache& cache, const struct stat& users);
  CacheLayers& layers_over(const std::string& base);

  const Policy policy_;  ///< A copy, because the lease outlives its spec, and a grant replaces the run's.
  Identity identity_;
  Fd project_;
  Fd level_;
  Fd own_;
  bool may_overlay_ = false;
  Fd kept_of_home_;
  std::optional<Strings> mount_points_;
  std::optional<std::optional<struct stat>> home_;  ///< Once known: its status, if an overlay can lie on it.
  std::list<CacheLayers> layers_;
  std::vector<Seed> seeds_;
  std::vector<Followed> followed_;
  CacheView view_;
};

}  // namespace blastwall::wall

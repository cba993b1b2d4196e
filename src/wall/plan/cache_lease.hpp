#pragma once

#include <list>
#include <memory>

#include "wall/plan/cache_layers.hpp"

namespace blastwall::wall {

/// The folder for the project's caches at the level without namespaces.
[[nodiscard]] std::string caches_without_mounts(const Policy& policy);

/// One sandbox's use of its project's caches. It must outlive the sandbox's processes.
///
/// A cache is an overlay on the user's where that can be mounted. All those in the home folder share one,
/// because an overlay is slow to mount. Any other is a plain folder in `own`, which starts as a copy.
class CacheLease {
 public:
  /// Null if the policy has no caches, or the state folder can't take them.
  [[nodiscard]] static std::shared_ptr<CacheLease> take(const Spec& spec, const Identity& identity);
  CacheLease(const Spec& spec, Identity identity) : policy_{spec.policy}, identity_{std::move(identity)} {}

  [[nodiscard]] const CacheView& view() const { return view_; }
  /// The slow part of the work, which can wait until the sandbox's identity is certain.
  void fill() const;
  /// Hides what has appeared in the user's caches since. False if only a new sandbox can show them.
  [[nodiscard]] bool follow_user();

 private:
  bool open(bool has_namespaces);
  std::optional<bool> provide_own(const Cache& cache) const;
  void add(const Cache& cache, const Spec& spec);
  std::string base_for(const Cache& cache, const struct stat& users);
  CacheLayers& layers_over(const std::string& base);

  const Policy& policy_;
  Identity identity_;
  Fd project_;
  Fd level_;
  Fd own_;
  bool may_overlay_ = false;
  bool has_home_layers_ = false;
  std::optional<Strings> mount_points_;
  std::optional<std::optional<struct stat>> home_;  ///< Once known: its status, if an overlay can lie on it.
  std::list<CacheLayers> layers_;
  std::vector<Cache> copied_;
  CacheView view_;
};

}  // namespace blastwall::wall

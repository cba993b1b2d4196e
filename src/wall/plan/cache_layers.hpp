#pragma once

#include <string>

#include "wall/plan/cache_view.hpp"
#include "wall/plan/identity.hpp"

namespace blastwall::wall {

/// A project's layers over one folder of the user's, as one sandbox has them. From the bottom:
/// - `hidden`, which blanks out entries of the user's;
/// - `kept`, with what earlier sandboxes wrote;
/// - the `upper` of each other sandbox that is alive;
/// - this sandbox's `upper`, which is merged into `kept` when it ends.
/// Two overlays must not share an upper layer, so each sandbox locks a numbered slot that has one.
class CacheLayers {
 public:
  /// `level` holds the folders of all layers.
  CacheLayers(const Fd& level, std::string base, Identity owner);
  CacheLayers(const CacheLayers&) = delete;
  CacheLayers& operator=(const CacheLayers&) = delete;
  ~CacheLayers();

  [[nodiscard]] static std::string folder_for(const std::string& base);
  [[nodiscard]] const CacheOverlay& overlay() const { return overlay_; }
  /// False if the overlay can't show this cache. A cache that is new here takes over what `own` has of it.
  [[nodiscard]] bool add(const Cache& cache, const struct stat* users, const Fd& own);
  /// Blanks out what has appeared in the user's caches since. False if only a new overlay can show them.
  [[nodiscard]] bool follow_user();
  /// Removes the mark that a volatile overlay leaves, which would stop the next.
  void clear_work_folder() const;

 private:
  struct UsersFolder {
    const CacheKind* kind;
    std::string path;
    ino_t inode;
  };

  void take_slot();
  void settle(const Fd& slot) const;
  bool blank_out(const Cache& cache, const std::string& part, const struct stat& users);
  bool blank_out_logins(const Cache& cache, const struct stat& users, const Fd& hidden) const;

  Identity owner_;
  CacheOverlay overlay_;
  std::string name_;
  Fd folder_;
  Fd kept_;
  Fd slot_;
  std::vector<Fd> live_layers_;
  std::vector<UsersFolder> shown_;
};

}  // namespace blastwall::wall

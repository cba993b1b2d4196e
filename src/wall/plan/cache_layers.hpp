#pragma once

#include <string>

#include "wall/plan/cache_logins.hpp"
#include "wall/plan/cache_view.hpp"
#include "wall/plan/identity.hpp"

namespace blastwall::wall {

/// A project's layers over one folder of the user's, as one sandbox has them. From the bottom:
/// - `hidden`, which blanks out entries of the user's;
/// - the checked copy of the user's records, which all projects share;
/// - `kept`, with what earlier sandboxes wrote;
/// - the `upper` of each other sandbox that is alive;
/// - this sandbox's `upper`, which is merged into `kept` when it ends.
/// Two overlays must not share an upper layer, so each sandbox locks a numbered slot that has one.
class CacheLayers {
 public:
  /// `level` holds the folders of all layers.
  CacheLayers(const Policy& policy, const Fd& level, std::string base, Identity owner);
  CacheLayers(const CacheLayers&) = delete;
  CacheLayers& operator=(const CacheLayers&) = delete;
  ~CacheLayers();

  [[nodiscard]] static std::string folder_for(const std::string& base);
  [[nodiscard]] const CacheOverlay& overlay() const { return overlay_; }
  /// Shows a cache's folder, or one in it. What is new here takes over what `own` has of it. False if the
  /// overlay can't show it.
  [[nodiscard]] bool add(const Cache& cache, const std::string& folder, const Fd& own);
  /// Shows the user's records, as far as they hold no login. A sandbox that `lasts` may get more later.
  void add_records(const Cache& cache, bool lasts);
  /// A volatile overlay leaves a mark that would stop the next. Moving that is quicker than removing it.
  void set_work_aside() const;
  void remove_old_work() const;

 private:
  void take_slot();
  void settle(const Fd& slot) const;
  bool blank_out(const Cache& cache, const std::string& folder);

  Identity owner_;
  CacheOverlay overlay_;
  std::string name_;
  Fd folder_;
  Fd kept_;
  Fd slot_;
  std::vector<Fd> live_layers_;
  CheckedRecords checked_;
};

}  // namespace blastwall::wall

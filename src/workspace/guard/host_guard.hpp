#pragma once

#include <memory>
#include <string>
#include <vector>

#include "base/fd.hpp"
#include "workspace/guard/sweep.hpp"

namespace blastwall {

struct Sweep {
  std::string run_id;
  std::vector<Planted> planted;
  Strings unsealed;  ///< Replaced from outside, and so no longer read-only.

  bool is_empty() const { return planted.empty() && unsealed.empty(); }
};

/// Protects, for one call, what the host would run later: what exists is to be mounted read-only, and what
/// appears is set aside at the end. The baseline is journalled, so that if this process is killed the next
/// call finishes the job.
class HostGuard {
 public:
  /// With `owns_scratch`, whoever finishes the job removes the run's temporary folders.
  [[nodiscard]] static Result<HostGuard> begin(const Policy& policy, Sealing sealing = Sealing::by_mounts,
                                               const Strings& also_sealed = {}, bool owns_scratch = false);

  const Strings& read_only() const { return baseline_.sealed; }
  /// What was set aside for earlier calls whose process had died.
  const std::vector<Sweep>& recovered() const { return recovered_; }
  /// If this process is killed, the call counts as running until the children that it forks have died too.
  void share_with_children();
  /// For processes that go on running. The guard stays up, and later sweeps don't repeat what this one says.
  [[nodiscard]] Sweep sweep_meanwhile();
  /// Call it once nothing of the sandbox is left.
  [[nodiscard]] Sweep finish();

 private:
  HostGuard() = default;
  Sweep news_in(Sweep found);

  std::string state_dir_;
  std::string call_id_;
  Fd journal_;
  std::shared_ptr<void> mapping_;
  Baseline baseline_;
  std::vector<Sweep> recovered_;
  Sweep reported_;
};

}  // namespace blastwall

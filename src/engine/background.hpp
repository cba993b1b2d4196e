#pragma once

#include <optional>

#include "runtime/runtime.hpp"
#include "store/run_follower.hpp"
#include "workspace/guard/host_guard.hpp"

namespace blastwall {

/// Does for a run's background processes what the engine does for a call: guards what the host would run
/// later, brings their changes out of a working copy, keeps them within reach of other replicas, and audits a
/// cap that stops them.
class BackgroundGuard final : public BackgroundMonitor {
 public:
  BackgroundGuard(const Policy& policy, const RunFile& run, const ChangeKeepers* history)
      : policy_{policy}, run_{run}, history_{history} {}

  void look(Sealing sealing, bool has_processes) override;
  void on_limit(Limit limit) override;

 private:
  struct Following {
    Following(const std::string& state_dir, std::unique_ptr<RunFile> opened)
        : store{state_dir}, file{std::move(opened)}, follower{store, *file} {}
    Store store;
    std::unique_ptr<RunFile> file;
    RunFollower follower;
  };

  void follow(bool has_processes);
  bool tend_copy(bool has_processes);
  void audit(const Sweep& sweep);

  const Policy& policy_;
  const RunFile& run_;
  const ChangeKeepers* history_;
  std::optional<Following> following_;
  std::optional<HostGuard> guard_;
};

}  // namespace blastwall

#pragma once

#include <optional>

#include "engine/terms.hpp"
#include "runtime/runtime.hpp"
#include "store/run_follower.hpp"

namespace blastwall {

/// Does for a run's background processes what the engine does for a call: brings their changes out of a
/// working copy, keeps them within reach of other replicas, and audits a cap that stops them.
class BackgroundWatch final : public BackgroundMonitor {
 public:
  BackgroundWatch(engine::Terms& terms, const RunFile& run, const ChangeKeepers* history)
      : terms_{terms}, run_{run}, history_{history} {}

  void look(bool has_processes) override;
  void on_limit(Limit limit) override;
  const Policy* widened() override;
  void adopt() override;

 private:
  struct Following {
    Following(const std::string& state_dir, std::unique_ptr<RunFile> opened)
        : store{state_dir}, file{std::move(opened)}, follower{store, *file} {}
    Store store;
    std::unique_ptr<RunFile> file;
    RunFollower follower;
  };

  void follow(bool has_processes);

  engine::Terms& terms_;
  const Policy& policy_ = terms_.policy;
  const RunFile& run_;
  const ChangeKeepers* history_;
  std::optional<Following> following_;
  engine::GrantWatch grants_{policy_, run_};
  std::shared_ptr<const Policy> latest_;
  std::shared_ptr<const Policy> adopted_;
};

}  // namespace blastwall

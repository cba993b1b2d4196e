#pragma once

#include <optional>

#include "gate/finding.hpp"
#include "runtime/runtime.hpp"
#include "store/run_follower.hpp"
#include "workspace/guard/host_guard.hpp"

namespace blastwall {

[[nodiscard]] Sealing sealing_of(const Runtime& runtime, const Policy& policy, bool has_namespaces);

/// Why a call is denied when it can't be counted.
[[nodiscard]] Finding store_is_away(std::string_view cause);
/// Why a sandbox stopped its programs.
[[nodiscard]] Finding reason_for(Limit limit, const Policy& policy, const RunFile& run);

/// Does for a run's background processes what the engine does for a call: guards what the host would run
/// later, keeps them within reach of other replicas, and audits a cap that stops them.
class BackgroundMinder final : public Minder {
 public:
  BackgroundMinder(const Policy& policy, const RunFile& run, const Runtime& runtime, Sealing sealing)
      : policy_{policy}, run_{run}, sealing_{sealing}, reaches_host_{!runtime.keeps_read_only(policy)} {}

  void look(bool has_processes) override;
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
  void audit(const Sweep& sweep);

  const Policy& policy_;
  const RunFile& run_;
  Sealing sealing_;
  bool reaches_host_;  ///< Programs that work on a copy of the host's files need no guard.
  std::optional<Following> following_;
  std::optional<HostGuard> guard_;
};

}  // namespace blastwall

#pragma once

#include <mutex>
#include <optional>

#include "base/clock.hpp"
#include "engine/execute.hpp"
#include "workspace/transaction/transaction.hpp"
#include "workspace/working_copy/working_copy.hpp"

namespace blastwall::engine {

/// The workspace for the length of one call: its covers, its transaction or working copy, and the notes for
/// the user.
class CallWorkspace final : public CallContext {
 public:
  CallWorkspace(Run& run, const LiveRun& live, const ExecRequest& request)
      : run_{run}, live_{live}, request_{request} {}

  /// One runtime's attempt at the call.
  [[nodiscard]] Result<Ending> run_in(const Runtime& runtime, const Launch& launch);
  /// For a program that goes on running. It may be called on another thread.
  void exchange_meanwhile();
  /// Adds the notes. A run of one call commits its transaction if the program succeeded, and else rolls it
  /// back.
  void finish(Outcome& outcome);
  /// In place of `finish`, if the runtime failed.
  [[nodiscard]] tl::unexpected<Failure> abandon(Failure failure);

  /// The read-only roots in which its programs tried to write.
  const Strings& refused_writes() const { return refused_writes_; }

  Result<WorkspaceView> open_workspace(const WallAbilities& abilities) override;
  void note(std::string text) override;

 private:
  Result<std::vector<Layer>> open_layers(const WallAbilities& abilities);
  Result<std::vector<Layer>> open_copy(const WallAbilities& abilities);
  void leave_copy(bool is_unused);
  void report_on_copy();
  Result<> drop_unused_overlay();

  Run& run_;
  const LiveRun& live_;
  const ExecRequest& request_;
  const Runtime* runtime_ = nullptr;
  const Launch* launch_ = nullptr;
  std::optional<Transaction> pending_;
  bool has_made_overlay_ = false;
  std::vector<Cover> covers_;
  std::mutex copy_mutex_;  ///< For the next two.
  std::optional<WorkingCopy> copy_;
  Clock::time_point next_exchange_;
  Strings notes_;
  Strings refused_writes_;
};

}  // namespace blastwall::engine

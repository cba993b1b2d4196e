#pragma once

#include <functional>
#include <memory>
#include <string>

#include "blastwall/types.hpp"
#include "gate/gate.hpp"
#include "runtime/registry.hpp"
#include "store/call_log.hpp"
#include "store/store.hpp"
#include "workspace/history/recorder.hpp"

namespace blastwall::engine {

using RuntimeFinder = std::function<const Runtime&(RuntimeName, const Policy&)>;

/// What a run is made with besides the user's options.
struct RunSetup {
  AgentPaths agent;
  RuntimeFinder runtimes = find_runtime;
  const ChangeKeepers* history = nullptr;  ///< In place of the run's own.
};

/// A frozen policy, with the counters, the status and the audit that its calls share. Calls reach it through
/// `decide` and `execute`. Safe to use from several threads.
class Run {
 public:
  /// Each call is judged as if it were the first of a run, and nothing is stored. No program can be run.
  [[nodiscard]] static Result<std::unique_ptr<Run>> unrecorded(const Options& options, RunSetup setup = {});
  [[nodiscard]] static Result<std::unique_ptr<Run>> start(const Options& options, RunSetup setup = {});
  /// The id may be cut short.
  [[nodiscard]] static Result<std::unique_ptr<Run>> open(const std::string& given);

  const Policy& policy() const { return policy_; }
  /// For the user: what was asked for and is not in force.
  const Strings& notices() const { return notices_; }
  /// With PostgreSQL, `status` and `record` are as of this replica's last call. This brings them up to date.
  [[nodiscard]] Result<> refresh();
  Status status() const { return counters().status; }
  const Counters& counters() const { return file_ ? file_->counters() : unused_; }
  [[nodiscard]] RunRecord record() const;
  /// Where `execute` starts a program.
  [[nodiscard]] std::string working_folder() const;
  bool is_recorded() const { return file_ || archived_; }
  CallLog log() const { return {policy_.state_dir, policy_.run_id}; }
  const Gate& gate() const { return gate_; }
  /// The gate's findings. With the master switch off there are none.
  [[nodiscard]] Examination examine(const Call& call, Venue venue) const;

  [[nodiscard]] Result<> kill();
  /// Pending changes stay, for a person to commit or roll back.
  [[nodiscard]] Result<> end();

  // The rest is for the engine's own use.

  Store& store() { return store_; }
  /// Null for a run that is unrecorded, or over and archived.
  RunFile* file() const { return file_.get(); }
  bool is_lasting() const { return file_ && file_->lifetime() == Lifetime::lasting; }
  /// The run must have a file.
  LiveRun live() const { return {policy_, file_->counters(), ProcessMarks{file_->path()}}; }
  const Runtime& runtime(RuntimeName name) const { return runtimes_(name, policy_); }
  const ChangeKeepers* history() const { return history_; }
  /// Turns an unrecorded run into one that has a file.
  [[nodiscard]] Result<> create_file(Lifetime lifetime);
  /// A row that can't be written changes no decision; the decision says that it is missing.
  void audit(const Call& call, Decision& decision, Json metadata = Json::object());
  /// Ends what runs in the background and, if the run is over, its live calls. After a kill, what the run
  /// has not committed stays for `diff`.
  void end_processes();

 private:
  Run(Policy policy, RuntimeFinder runtimes);

  Result<> prepare_runtimes();
  Result<> close(Status status, const char* reason);
  void await_live_calls() const;

  const Policy policy_;
  RuntimeFinder runtimes_;
  Strings notices_;
  Gate gate_;
  Store store_;
  history::Recorders recorders_;
  const ChangeKeepers* history_ = &recorders_;
  std::unique_ptr<RunFile> file_;
  std::optional<RunRecord> archived_;
  Counters unused_;
};

}  // namespace blastwall::engine

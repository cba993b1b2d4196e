#pragma once

#include <atomic>
#include <functional>
#include <list>
#include <memory>
#include <mutex>
#include <string>

#include "blastwall/types.hpp"
#include "engine/terms.hpp"
#include "gate/gate.hpp"
#include "runtime/registry.hpp"
#include "store/call_log.hpp"
#include "store/shared_log.hpp"
#include "store/store.hpp"

namespace blastwall::engine {

using RuntimeFinder = std::function<const Runtime&(RuntimeName, const Policy&)>;

/// What a run is made with besides the user's options.
struct RunSetup {
  AgentPaths agent;
  RuntimeFinder runtimes = find_runtime;
  const ChangeKeepers* history = nullptr;  ///< In place of the run's own.
};

/// A policy that only a person can widen, with the counters, the status and the audit that its calls share.
/// Calls reach it through `decide` and `execute`. Safe to use from several threads.
class Run {
 public:
  /// Each call is judged as if it were the first of a run, and nothing is stored. No program can be run.
  [[nodiscard]] static Result<std::unique_ptr<Run>> unrecorded(const Options& options, RunSetup setup = {});
  [[nodiscard]] static Result<std::unique_ptr<Run>> start(const Options& options, RunSetup setup = {});
  /// A new run with the policy that `earlier` has now.
  [[nodiscard]] static Result<std::unique_ptr<Run>> start_like(const Run& earlier);
  /// The id may be cut short.
  [[nodiscard]] static Result<std::unique_ptr<Run>> open(const std::string& given);

  /// It stays valid after a grant, which makes another one.
  const Policy& policy() const { return terms().policy; }
  /// For the user: what was asked for and is not in force.
  const Strings& notices() const { return notices_; }
  /// Takes up new grants. With PostgreSQL it also brings `status` and `record` up to date.
  [[nodiscard]] Result<> refresh();
  Status status() const { return counters().status; }
  const Counters& counters() const { return file_ ? file_->counters() : unused_; }
  [[nodiscard]] RunRecord record() const;
  /// Where `execute` starts a program.
  [[nodiscard]] std::string working_folder() const;
  bool is_recorded() const { return file_ || archived_; }
  CallLog log() const { return {policy().state_dir, policy().run_id}; }
  SharedLog& shared_log() const { return shared_log_; }
  /// Logs it for all replicas.
  void add_event(LogEvent kind, const std::string& text, std::vector<std::uint64_t> calls = {}) const;
  const Gate& gate() const { return terms().gate; }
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
  LiveRun live(const Terms& terms) const {
    return {terms.policy, file_->counters(), ProcessMarks{file_->path()}};
  }
  LiveRun live() const { return live(terms()); }
  const Runtime& runtime(RuntimeName name) const { return runtimes_(name, policy()); }
  Terms& terms() const { return *terms_; }
  const ChangeKeepers* history(const Terms& terms) const {
    return history_ != nullptr ? history_ : &terms.recorders;
  }
  /// Turns an unrecorded run into one that has a file.
  [[nodiscard]] Result<> create_file(Lifetime lifetime);
  /// A row that can't be written changes no decision; the decision says that it is missing.
  void audit(const Call& call, Decision& decision, Json metadata = Json::object());
  /// Ends what runs in the background and, if the run is over, its live calls. After a kill, what the run
  /// has not committed stays for `diff`.
  void end_processes();

 private:
  Run(Policy policy, RuntimeFinder runtimes);

  static Result<std::unique_ptr<Run>> begin(std::unique_ptr<Run> run);
  Result<> prepare_runtimes();
  Result<> take_up_grants();
  Result<> close(Status status, const char* reason);
  void await_live_calls() const;

  std::list<Terms> all_terms_;
  std::atomic<Terms*> terms_;
  std::atomic<std::uint64_t> grants_ = 0;  ///< How many of them `terms_` has.
  std::mutex widening_;
  RuntimeFinder runtimes_;
  Strings notices_;
  Store store_;
  mutable SharedLog shared_log_;
  const ChangeKeepers* history_ = nullptr;
  std::unique_ptr<RunFile> file_;
  std::optional<RunRecord> archived_;
  Counters unused_;
};

}  // namespace blastwall::engine

#pragma once

#include <memory>
#include <string>

#include "blastwall/types.hpp"
#include "engine/program.hpp"
#include "gate/gate.hpp"
#include "runtime/runtime.hpp"
#include "store/store.hpp"

namespace blastwall {

struct Sweep;

struct ExecRequest {
  Program program;
  Streams streams;
  bool stands_in = false;  ///< See Launch.
};

/// The one path that every call takes: gate, caps, audit, kill, wall, account. Doors only translate to it.
/// Safe to use from several threads.
class Engine {
 public:
  /// Judges each call as if it were the first of a run, and stores nothing. It can't exec.
  [[nodiscard]] static Result<std::unique_ptr<Engine>> without_run(const Options& options);
  [[nodiscard]] static Result<std::unique_ptr<Engine>> start_run(const Options& options);
  [[nodiscard]] static Result<std::unique_ptr<Engine>> open_run(const std::string& id);
  /// A run of one call.
  [[nodiscard]] static Result<Outcome> exec_once(const Options& options, const ExecRequest& request);

  const Policy& policy() const { return policy_; }
  Status status() const { return counters().status; }
  [[nodiscard]] RunRecord record() const;
  /// Where `exec` starts a program.
  [[nodiscard]] std::string working_folder() const;

  /// A failure in place of a call is denied with that cause.
  [[nodiscard]] Decision check(const Result<Call>& call);
  /// The gate's view of a call, as in engine/explanation.hpp. The run's status and caps are left out of it,
  /// and nothing is counted or stored.
  [[nodiscard]] Json explain(const Result<Call>& call, Venue venue) const;
  [[nodiscard]] Result<Outcome> exec(const ExecRequest& request);
  [[nodiscard]] Result<> kill();
  [[nodiscard]] Result<> end();

 private:
  explicit Engine(Policy policy);

  const Counters& counters() const { return file_ ? file_->counters() : unused_; }
  Examination examine(const Call& call, Venue venue) const;
  Decision judge(const Call& call, Venue venue);
  Decision judge_or_throw(const Call& call, Venue venue);
  std::optional<Finding> count(const Call& call, const Examination& examination);
  void audit(const Call& call, Decision& decision, Json metadata = Json::object());
  void audit_sweep(const Sweep& sweep, Outcome& outcome);
  Outcome outcome_of(const Ending& ending, const Call& call, const std::string& program);
  Result<Outcome> run_allowed(const Runtime& runtime, const Launch& launch, const Call& call);
  Result<> close(Status status, const char* reason);
  void await_live_calls() const;
  std::optional<Call> reading_of_secret(const Code& code) const;

  const Policy policy_;
  Gate gate_;
  Store store_;
  std::unique_ptr<RunFile> file_;  ///< Null without a run, or for one that is over and archived.
  std::optional<RunRecord> archived_;
  Counters unused_;
};

}  // namespace blastwall

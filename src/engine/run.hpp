#pragma once

#include <memory>
#include <string>

#include "blastwall/types.hpp"
#include "engine/review.hpp"
#include "gate/gate.hpp"
#include "inspect/program.hpp"
#include "runtime/runtime.hpp"
#include "store/store.hpp"
#include "workspace/transaction/transaction.hpp"

namespace blastwall::engine {

/// What `exec` exits with if blastwall itself failed.
inline constexpr int kOwnFailureStatus = 125;

/// What sets a server apart from a call. The user has named it, so it isn't judged. It runs until it ends, in
/// a sandbox of its own, and is charged no call and no time.
struct Server {
  Strings variables;   ///< Those of this process that it gets besides the policy's.
  std::string config;  ///< The file that names it, which it must not change. May be empty.
  /// Called many times a second while it runs, on another thread.
  std::function<void()> meanwhile;
  /// Takes what the user should hear of at once.
  std::function<void(const std::string&)> tell;
};

struct ExecRequest {
  Program program;
  Streams streams;
  bool stands_in = false;  ///< See Launch.
  Progress progress;
  // The rest is for a shell command that an agent's own shell starts.
  std::string cwd;          ///< Where it runs, or fails. If this is empty, `working_folder()`.
  std::string prelude;      ///< Shell text of the door's own, which runs first and isn't judged.
  std::string admitted_in;  ///< The folder for which `admit` has judged and counted it, if it has.
  /// Then `program` is an argv, this process stands in for it, and it must have no other thread.
  std::optional<Server> server;
};

/// How a call that the agent makes itself is to be judged.
struct Handling {
  Venue venue = Venue::elsewhere;
  bool door_asks = false;  ///< The door can put a question to a person, so no proposal is made.
};

struct Admission {
  Decision decision;
  bool awaits_consent = false;  ///< It is counted, and may proceed if the person whom the door asks agrees.
};

/// The one path that every call takes: gate, judge, caps, audit, kill, wall, account. Doors only translate to
/// it. Safe to use from several threads.
class Run {
 public:
  /// Judges each call as if it were the first of a run, and stores nothing. It can't exec.
  [[nodiscard]] static Result<std::unique_ptr<Run>> unrecorded(const Options& options);
  [[nodiscard]] static Result<std::unique_ptr<Run>> start(const Options& options);
  [[nodiscard]] static Result<std::unique_ptr<Run>> open(const std::string& id);
  /// A run of one call.
  [[nodiscard]] static Result<Outcome> exec_once(const Options& options, const ExecRequest& request);

  const Policy& policy() const { return policy_; }
  /// For the user: what was asked for and is not in force.
  [[nodiscard]] Strings notices() const;
  /// With PostgreSQL, `status` and `record` are as of this replica's last call. This brings them up to date.
  [[nodiscard]] Result<> refresh();
  Status status() const { return counters().status; }
  [[nodiscard]] RunRecord record() const;
  /// Where `exec` starts a program.
  [[nodiscard]] std::string working_folder() const;

  /// A failure in place of a call is denied with that cause.
  [[nodiscard]] Decision check(const Result<Call>& call);
  /// As `check`, for a door that stands between an agent and its own tools.
  [[nodiscard]] Admission admit(const Call& call, Handling handling);
  const Gate& gate() const { return gate_; }
  Examination examine(const Call& call, Venue venue) const;
  [[nodiscard]] Result<Outcome> exec(const ExecRequest& request);
  [[nodiscard]] Result<> kill();
  /// Pending changes stay, for a person to commit or roll back.
  [[nodiscard]] Result<> end();

  /// Runs a server until it ends, in a sandbox that it shares with nothing. It is charged no call and no
  /// time. This process stands in for it, and must have no other thread.
  [[nodiscard]] Result<Outcome> host(const ExecRequest& request);
  /// Charges the time that a server worked on a call. False once the run has none left.
  bool spend_time(std::uint64_t micros);
  /// Decides on a finding that was made outside the gate's reading of a call.
  Decision object(const Call& call, const Finding& finding, bool is_audited = true);

  // These fail for a run without a transaction. Those that change anything end the run's background
  // processes.
  [[nodiscard]] Result<std::vector<Change>> changes(const Progress& progress) const;
  /// Nothing if the run was killed.
  [[nodiscard]] Result<std::optional<Applied>> commit(const Progress& progress);
  [[nodiscard]] Result<> rollback(const Progress& progress);
  [[nodiscard]] Result<Applied> undo(const Progress& progress);
  [[nodiscard]] bool has_pending_changes() const;
  /// Where the host can read what the run has at this path. Empty if the run has left no plain file there.
  [[nodiscard]] std::string pending_version_of(const std::string& path) const;

 private:
  explicit Run(Policy policy);

  const Counters& counters() const { return file_ ? file_->counters() : unused_; }
  /// `argv` is what will run, if the call doesn't say all of that. The judge and a person see it too.
  Decision judge(const Call& call, Venue venue, const Strings& argv = {});
  Admission judge_or_throw(const Call& call, Handling handling, const Strings& argv);
  Decision without_store(const Call& call, Venue venue, const Failure& cause);
  Decision refuse_unreadable(const Failure& why, Venue venue);
  Result<Review> review_and_count(const Call& call, Handling handling, const Strings& argv,
                                  Examination& examination);
  bool is_still_admitted(const Call& call, const std::string& admitted_in);
  std::optional<Finding> foresee_cap(const Charge& charge) const;
  Result<std::optional<Finding>> count(const Charge& charge);
  void audit(const Call& call, Decision& decision, Json metadata = Json::object());

  Outcome outcome_of(const Ending& ending, const Call& call, const std::string& program);
  Result<Outcome> run_allowed(Launch launch, const Call& call, const Progress& progress);
  std::vector<RuntimeName> runtimes_left() const;
  Result<Ending> run_in_first_that_starts(Launch& launch, Transaction* pending, Strings& notes);
  Result<Ending> run_with_best_wall(const Runtime& runtime, Launch& launch, Transaction* pending,
                                    Strings& notes);
  Result<Ending> run_guarded(const Runtime& runtime, Launch launch, Strings& notes);
  void choose_isolation();
  Result<> keep_secrets();
  bool is_lasting() const { return file_ && file_->lifetime() == Lifetime::lasting; }
  Result<Transaction> transaction(const Progress& progress) const;
  Result<Fd> bring_to_rest();
  void settle(Transaction& pending, Outcome& outcome);
  void end_processes();
  Result<> close(Status status, const char* reason);
  void await_live_calls() const;
  std::optional<Call> reading_of_secret(const Code& code) const;

  const Policy policy_;
  Gate gate_;
  Store store_;
  std::unique_ptr<RunFile> file_;  ///< Null without a run, or for one that is over and archived.
  std::optional<RunRecord> archived_;
  Counters unused_;
  std::string why_no_namespaces_;
};

}  // namespace blastwall::engine

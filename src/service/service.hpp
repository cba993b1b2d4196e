#pragma once

#include "engine/changes.hpp"
#include "reports/run_log.hpp"
#include "reports/waiting.hpp"
#include "service/errands.hpp"
#include "service/server_policy.hpp"
#include "service/tokens.hpp"
#include "store/statistics.hpp"

namespace blastwall::service {

/// Sets `name` to the text. If that isn't UTF-8, `name` + "_base64" has its very bytes.
void put_bytes(Json& object, const std::string& name, std::string_view bytes);

/// What the callers of one server share. It shows each only what is theirs: another's run is Fault::missing,
/// in the same words as one that doesn't exist. Safe to use from several threads.
class Service {
 public:
  Service(ServerPolicy policy, const std::string& state_dir)
      : policy_{std::move(policy)}, store_{state_dir}, statistics_{state_dir}, errands_{state_dir} {}

  [[nodiscard]] const ServerPolicy& policy() const { return policy_; }
  [[nodiscard]] Tokens& tokens() { return tokens_; }
  [[nodiscard]] Store& store() { return store_; }
  [[nodiscard]] Statistics& statistics() { return statistics_; }

  /// The run, with its `token` and `notices`.
  [[nodiscard]] Result<Json> start_run(const Caller& caller, const ServerPolicy::Wish& wish);
  /// Completes an id that is cut short, from among what the caller may see. The rest take only whole ids.
  [[nodiscard]] Result<std::string> whole_id(const Caller& caller, IdKind kind, const std::string& id);
  /// It must not be used to exec: see worker.hpp.
  [[nodiscard]] Result<std::shared_ptr<engine::Run>> open_run(const Caller& caller, const std::string& id);
  /// For what reads or changes the run's workspace.
  [[nodiscard]] Result<std::shared_ptr<engine::Run>> open_files(const Caller& caller, const std::string& id);
  /// The same, unless no program could start there, which another try wouldn't mend.
  [[nodiscard]] Result<std::shared_ptr<engine::Run>> open_for_exec(const Caller& caller,
                                                                   const std::string& id);
  [[nodiscard]] Result<Json> show_run(const Caller& caller, const std::string& id);
  /// Returns the proposal as it is then, with its `opened_hosts`.
  [[nodiscard]] Result<Json> answer(const Caller& caller, const std::string& id, bool approves);
  [[nodiscard]] Result<Json> allow(const Caller& caller, const std::string& id, const Strings& hosts);
  /// Lends the run's log, with what all replicas have logged until now.
  [[nodiscard]] Result<> read_log(const Caller& caller, const std::string& id,
                                  const std::function<Result<>(const RunLog&)>& read);
  /// The filter must have been through `limit`.
  [[nodiscard]] Result<Waits> waits(const Filter& filter);
  /// Does it here, or has it done by the replica that has the files.
  [[nodiscard]] Result<Json> perform(const Errand& errand);
  /// From now on, with PostgreSQL, it also does the errands of other replicas.
  [[nodiscard]] Result<> take_errands();
  /// Narrows a list to the caller's own rows.
  [[nodiscard]] Result<Filter> limit(const Caller& caller, Filter filter);
  /// An audit row's `needs` and other findings name each file of the host that a call's patterns matched, in
  /// another tenant's folder too. Only the operator gets those.
  [[nodiscard]] static Json shown_to(const Caller& caller, Json row);

 private:
  struct OpenLog {
    std::mutex mutex;
    std::optional<RunLog> log;
  };
  /// What was found in a run's layers, when its log had this size.
  struct Probed {
    off_t log_size;
    bool has_changes;
  };

  Result<Proposal> find_proposal(const Caller& caller, const std::string& id);
  Result<std::string> holder_for(const Errand& errand);
  Result<Json> perform_here(const Errand& errand);
  Result<Json> resume(const Caller& caller, engine::Run& run);

  ServerPolicy policy_;
  Store store_;
  Statistics statistics_;
  Tokens tokens_{store_};
  /// An engine holds no status or count of its own, so a kill from anywhere reaches one that is kept here.
  Cache<std::shared_ptr<engine::Run>> open_runs_{256};
  Cache<std::shared_ptr<OpenLog>> open_logs_{16};
  Cache<Probed> probed_{4096};
  ErrandBox errands_;
  std::optional<ErrandRunner> errand_runner_;  ///< Last, because its threads use the rest.
};

}  // namespace blastwall::service

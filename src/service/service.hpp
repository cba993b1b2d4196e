#pragma once

#include "engine/run.hpp"
#include "service/server_policy.hpp"
#include "service/tokens.hpp"
#include "store/statistics.hpp"

namespace blastwall::service {

/// What the callers of one server share. It shows each only what is theirs: another's run is Fault::missing,
/// in the same words as one that doesn't exist. Safe to use from several threads.
class Service {
 public:
  Service(ServerPolicy policy, const std::string& state_dir)
      : policy_{std::move(policy)}, store_{state_dir}, statistics_{state_dir} {}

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
  [[nodiscard]] Result<Ruling> answer(const Caller& caller, const std::string& id, bool approves);
  /// Narrows a list to the caller's own rows.
  [[nodiscard]] Result<Filter> limit(const Caller& caller, Filter filter);
  /// An audit row's `needs` and other findings name each file of the host that a call's patterns matched, in
  /// another tenant's folder too. Only the operator gets those.
  [[nodiscard]] static Json shown_to(const Caller& caller, Json row);

 private:
  ServerPolicy policy_;
  Store store_;
  Statistics statistics_;
  Tokens tokens_{store_};
  /// An engine holds no status or count of its own, so a kill from anywhere reaches one that is kept here.
  Cache<std::shared_ptr<engine::Run>> open_runs_{256};
};

}  // namespace blastwall::service

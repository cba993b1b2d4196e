#pragma once

#include <functional>
#include <optional>
#include <span>
#include <string>

#include "store/audit_chain.hpp"
#include "store/connections.hpp"
#include "store/listing.hpp"
#include "store/records.hpp"
#include "store/run_file.hpp"
#include "store/short_ids.hpp"
#include "store/tokens.hpp"

namespace blastwall {

/// Waiting calls count against no cap, so this bounds them, for each scope.
inline constexpr std::size_t kMaxPendingProposals = 100;

/// The record of runs, violations, proposals and tokens. Safe to use from several threads, and after a fork.
/// The database is opened on first use, and a process's stores share their connections while one of them
/// lives.
class Store {
 public:
  /// In the PostgreSQL database that BLASTWALL_DATABASE_URL names, or else in the state folder.
  explicit Store(const std::string& state_dir);
  Store(const std::string& state_dir, std::string url)
      : state_dir_{state_dir}, connections_{state_dir, std::move(url)} {}

  /// Whether replicas with other state folders may use the same runs.
  bool is_shared() const { return connections_.is_postgres(); }
  Reach reach() const { return is_shared() ? Reach::shared : Reach::local; }

  /// Counts the call unless that would pass one of `caps`, in one step for all replicas. A shared run that
  /// turns out to be over is not charged, and its file then says that it is over.
  [[nodiscard]] Result<std::optional<Cap>> admit(RunFile& run, const Caps* caps, const Charge& charge);
  /// Tells the database what a shared run has spent here and whether it has ended, and learns the same of
  /// the other replicas. The failure's errno is ENOENT if the database doesn't have the run.
  [[nodiscard]] Result<> sync(RunFile& run);

  /// Gives `change` the run's latest stored policy, and stores what it returns unless that is null: one step
  /// for all replicas, with a row in the audit and an event in the log that say `what`. False if it was null.
  [[nodiscard]] Result<bool> widen(RunFile& run, const std::string& what,
                                   const std::function<Result<Json>(const Json&)>& change);
  [[nodiscard]] Result<> add_grant(const RunRecord& run, const std::string& text);

  /// Adds or updates the run's row. A status that has left `running` is never changed.
  [[nodiscard]] Result<> save(const RunRecord& run);
  /// Writes the violation and its run's row together, durably.
  [[nodiscard]] Result<> add(const RunRecord& run, const Violation& violation);
  /// Brings the rows of all live runs up to date, and removes the files of those that are over.
  [[nodiscard]] Result<> archive();
  /// The same for the runs of one call, whose files would pile up otherwise.
  [[nodiscard]] Result<> archive_single_calls();
  /// Tells the other replicas whether this one holds a transaction of the run, so that none prunes it.
  [[nodiscard]] Result<> note_layers(const std::string& run_id, bool has_layers);

  /// The one id that starts so. A text that is whole, or starts none, comes back as it is. If it starts
  /// several, the failure names them.
  [[nodiscard]] Result<std::string> whole_id(IdKind kind, const std::string& id, const IdScope& scope = {});
  /// The id may be cut short. The failure's errno is ENOENT if there is no such run.
  [[nodiscard]] Result<RunRecord> find_run(const std::string& given);
  /// The oldest first.
  [[nodiscard]] Result<> each_run(const std::function<void(const RunRecord&)>& visit, Filter filter = {});
  /// The rows of sandbox_violations, the oldest first. All runs' if `run_id` is empty.
  [[nodiscard]] Result<> each_violation(const std::string& run_id, const Database::OnRow& visit);
  /// `filter.limit` is how many rows are read at a time.
  [[nodiscard]] Result<> each_violation_where(const Filter& filter, const Database::OnRow& visit);

  [[nodiscard]] Result<Page<RunRecord>> runs(const Filter& filter);
  [[nodiscard]] Result<Page<Json>> violations(const Filter& filter);
  const std::string& state_dir() const { return state_dir_; }
  [[nodiscard]] Result<Page<Proposal>> proposals(const Filter& filter);

  [[nodiscard]] Result<ChainReport> verify_audit(const std::string& earlier_head = "") {
    return verify_chain(connections_, earlier_head);
  }

  /// Audit rows from before this time may have been pruned. Empty if none was.
  [[nodiscard]] Result<std::string> pruned_before();

  /// Counts a verdict, or if `failure` is not empty a call that proceeded without one.
  [[nodiscard]] Result<> tally_judge(const RunRecord& run, const std::string& failure);

  /// The proposal for this call that is pending, approved or denied, and still holds.
  [[nodiscard]] Result<std::optional<Proposal>> standing_proposal(const CallKey& key);
  [[nodiscard]] Result<std::optional<Proposal>> find_proposal(const std::string& id);
  /// Adds a pending one, unless one is standing. Its texts must be redacted already.
  [[nodiscard]] Result<> propose(const RunRecord& run, const CallKey& key, const Proposal& proposal);
  /// Nothing if there is no such proposal.
  [[nodiscard]] Result<std::optional<Ruling>> decide(const std::string& id, bool approves);
  /// If the approval is still good, calls `admit`, and uses the approval up if that says yes: one step for
  /// all processes. False if it was not good.
  [[nodiscard]] Result<bool> spend_approval(const std::string& id,
                                            const std::function<Result<bool>()>& admit);
  /// The oldest first.
  [[nodiscard]] Result<> each_proposal(const ProposalFilter& filter,
                                       const std::function<void(Proposal)>& visit);
  /// Visits each thing for which a run of the filter's `tenant` and `run` waits. A run waits for a `commit`
  /// if it is among `with_layers`, or another replica has layers of it.
  [[nodiscard]] Result<> each_wait(
      const Filter& filter, const std::vector<std::string>& with_layers,
      const std::function<void(const std::string& run_id, const std::string& cause)>& visit);

  /// Gives it its id and time.
  [[nodiscard]] Result<Token> add_token(Token token);
  /// Nothing if there is none with this hash, or it was revoked.
  [[nodiscard]] Result<std::optional<Token>> find_token(const std::string& hash);
  /// That run's, or else those of operators and tenants. The oldest first, the revoked ones too.
  [[nodiscard]] Result<std::vector<Token>> tokens(const std::string& run_id = "");
  /// False if there is no such token.
  [[nodiscard]] Result<bool> revoke_token(const std::string& id);

 private:
  [[nodiscard]] Result<> fetch_grants(RunFile& run);
  [[nodiscard]] Result<std::vector<std::string>> runs_with_news();
  [[nodiscard]] Result<> archive_local(std::span<const std::string> ids);
  [[nodiscard]] Result<> archive_shared(std::span<const std::string> ids);

  std::string state_dir_;
  Connections connections_;
};

}  // namespace blastwall

#pragma once

#include <functional>
#include <string>
#include <vector>

#include "store/audit_chain.hpp"
#include "store/records.hpp"

namespace blastwall {

/// What is pruned unasked.
struct Retention {
  std::string age;  ///< As it was written. Empty if nothing is.
  bool ends_abandoned_runs = false;
};

/// What a prune removes: all that was last used before a time.
struct Cut {
  std::string before;    ///< A timestamp.
  ChainPrefix old_rows;  ///< The audit rows that go.
};

/// A run that nothing in the database keeps.
struct OldRun {
  std::string id;
  Status status = Status::completed;
  std::string active_at;
  bool has_layers = false;  ///< Some replica holds a transaction of it.
  /// Those that go only with it.
  std::uint64_t proposals = 0;
  std::uint64_t tokens = 0;
};

/// The database's side of a prune. Each step is short and whole, and is followed by a pause, so calls go on
/// meanwhile, and a prune that was killed can be repeated.
class History {
 public:
  History(std::string state_dir, std::string url) : connections_{std::move(state_dir), std::move(url)} {}

  [[nodiscard]] Result<Retention> retention();
  [[nodiscard]] Result<> set_retention(const Retention& retention);

  /// Changes nothing.
  [[nodiscard]] Result<Cut> plan(const std::string& before, bool stops_at_fault);
  /// Records the prune in the chain, and then removes the rows.
  [[nodiscard]] Result<> remove_audit_rows(const Cut& cut);
  /// These two return how many there are: those that have expired, and those that were revoked.
  [[nodiscard]] Result<std::uint64_t> remove_proposals(const Cut& cut, bool is_dry_run);
  [[nodiscard]] Result<std::uint64_t> remove_tokens(const Cut& cut, bool is_dry_run);
  /// A few hundred at a time.
  [[nodiscard]] Result<> each_old_runs(const Cut& cut,
                                       const std::function<Result<>(std::vector<OldRun>)>& visit);
  /// With their proposals and tokens. One that has gained an audit row or a proposal meanwhile stays.
  [[nodiscard]] Result<> remove_runs(const Cut& cut, const std::vector<std::string>& ids);
  [[nodiscard]] Result<bool> has_run(const std::string& id);
  /// Gives SQLite's free pages back, if that is worth it and keeps nobody waiting long. Returns their size.
  [[nodiscard]] Result<std::uint64_t> shrink();

 private:
  Result<Json> row(const std::string& sql, const Json& parameters = {});
  Result<> in_turn(const Connections::Work& work);
  Result<std::uint64_t> remove_where(std::string_view table, std::string_view condition, const Cut& cut,
                                     bool is_dry_run);

  Connections connections_;
};

}  // namespace blastwall

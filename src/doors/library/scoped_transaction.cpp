#include "base/clock.hpp"
#include "base/files.hpp"
#include "base/hash.hpp"
#include "base/path.hpp"
#include "blastwall/transaction.hpp"
#include "doors/library/or_throw.hpp"
#include "engine/transactions.hpp"
#include "policy/settings.hpp"
#include "workspace/transaction/diff.hpp"
#include "workspace/transaction/transaction.hpp"

namespace blastwall {
namespace {

/// Just what the guard and the table of protected paths look at.
Policy policy_for(const std::string& folder) {
  Policy policy;
  policy.run_id = new_uuid();
  policy.workspace = resolve_path(join_path(or_throw(current_folder()), folder));
  policy.home = resolve_path(home_folder());
  policy.state_dir = or_throw(state_folder());
  policy.write_roots = {policy.workspace};
  if (folder.empty() || !is_folder(policy.workspace)) throw Error{concat("\"", folder, "\" is not a folder")};
  if (is_within(policy.workspace, policy.state_dir)) throw Error{folder + " is blastwall's own state"};
  return policy;
}

void refuse_conflicts(const Applied& applied) {
  if (applied.conflicts.empty()) return;
  throw Error{"nothing was changed, because of conflicts: " + printable(join(conflicts_of(applied), "; "))};
}

}  // namespace

struct ScopedTransaction::State {
  State(const std::string& folder, TransactionLimits wanted)
      : policy{policy_for(folder)},
        limits{wanted},
        transaction{or_throw(transaction_place(policy, true))},
        copy{or_throw(transaction.begin_call(Method::snapshot)).front().copy} {}

  void require_pending() const {
    if (!transaction.method()) throw Error{"the transaction is over: it was committed or rolled back"};
  }

  Policy policy;
  TransactionLimits limits;
  Transaction transaction;
  std::string copy;
  Clock::time_point began = Clock::now();
};

ScopedTransaction::ScopedTransaction(const std::string& folder, TransactionLimits limits)
    : state_{std::make_unique<State>(folder, limits)} {}

// If this fails, the next transaction to begin drops the copy.
ScopedTransaction::~ScopedTransaction() { static_cast<void>(state_->transaction.rollback()); }

const std::string& ScopedTransaction::path() const { return state_->copy; }

std::string ScopedTransaction::diff() const {
  std::string text;
  const Sink append = [&](std::string_view piece) {
    text += piece;
    return Result<>{};
  };
  or_throw(write_diff(or_throw(state_->transaction.changes()), {state_->policy.workspace}, append));
  return text;
}

void ScopedTransaction::check_limits() {
  state_->require_pending();
  const TransactionLimits& limits = state_->limits;
  if (limits.time && Clock::now() - state_->began > *limits.time) {
    rollback();
    throw Error{"the transaction passed its time limit, and was rolled back"};
  }
  if (!limits.bytes) return;
  std::uint64_t written = 0;
  for (const Change& change : or_throw(state_->transaction.changes())) {
    if (change.after.is_file()) written += change.after.size;
  }
  if (written <= *limits.bytes) return;
  rollback();
  throw Error{concat("the transaction wrote ", std::to_string(written), " bytes, past its limit of ",
                     std::to_string(*limits.bytes), ", and was rolled back")};
}

std::vector<std::string> ScopedTransaction::commit() {
  check_limits();
  Applied done = or_throw(commit_guarded(state_->transaction, state_->policy));
  refuse_conflicts(done);
  return std::move(done.notes);
}

void ScopedTransaction::rollback() { or_throw(state_->transaction.rollback()); }

void ScopedTransaction::undo() {
  const Applied applied = or_throw(state_->transaction.undo());
  if (applied.nothing_to_undo) throw Error{"there is no commit to undo"};
  refuse_conflicts(applied);
}

}  // namespace blastwall

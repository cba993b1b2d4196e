#include "base/clock.hpp"
#include "base/files.hpp"
#include "base/hash.hpp"
#include "base/path.hpp"
#include "blastwall/transaction.hpp"
#include "policy/protected_paths.hpp"
#include "policy/settings.hpp"
#include "workspace/host_guard.hpp"
#include "workspace/transaction/diff.hpp"
#include "workspace/transaction/transaction.hpp"

namespace blastwall {
namespace {

template <class T>
T or_throw(Result<T> result) {
  if (!result) throw Error{result.error().message};
  if constexpr (!std::is_void_v<T>) return std::move(*result);
}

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

Strings secrets_in_workspace(const Policy& policy) {
  Strings secrets;
  for (const ProtectedPath& entry : protected_paths(policy)) {
    const std::string folder{parent_path(entry.pattern)};
    if (entry.protection == Protection::runs_later || !is_within(folder, policy.workspace)) continue;
    for (const FolderEntry& found : list_folder(folder)) {
      if (matches_wildcard(file_name(entry.pattern), found.name))
        secrets.push_back(join_path(folder, found.name));
    }
  }
  return secrets;
}

void refuse_conflicts(const Applied& applied) {
  constexpr std::size_t kMostNamed = 20;
  if (applied.conflicts.empty()) return;
  Strings named;
  for (const Conflict& conflict : applied.conflicts) {
    if (named.size() == kMostNamed) {
      named.push_back(concat("and ", std::to_string(applied.conflicts.size() - kMostNamed), " more"));
      break;
    }
    named.push_back(concat(printable(conflict.path), " ", conflict.reason));
  }
  throw Error{"nothing was changed, because of conflicts: " + join(named, "; ")};
}

void add_notes(const Sweep& sweep, Strings& notes) {
  for (const Planted& planted : sweep.planted) {
    notes.push_back(
        planted.failure.empty()
            ? concat("set aside ", planted.what, "; it is kept in ", planted.now_at)
            : concat("the host may run ", planted.what, "; remove it yourself (", planted.failure, ")"));
  }
}

}  // namespace

struct ScopedTransaction::State {
  State(const std::string& folder, TransactionLimits wanted)
      : policy{policy_for(folder)},
        limits{wanted},
        transaction{{.state_dir = policy.state_dir,
                     .run_id = policy.run_id,
                     .roots = policy.write_roots,
                     .left_out = secrets_in_workspace(policy),
                     .ends_with_handle = true}},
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
  HostGuard guard = or_throw(HostGuard::begin(state_->policy));
  std::optional<Sweep> sweep;
  Result<Applied> applied = state_->transaction.commit([&] { sweep = guard.finish(); });
  if (!sweep) sweep = guard.finish();
  Applied done = or_throw(std::move(applied));
  refuse_conflicts(done);
  for (const Sweep& earlier : guard.recovered()) add_notes(earlier, done.notes);
  add_notes(*sweep, done.notes);
  return std::move(done.notes);
}

void ScopedTransaction::rollback() { or_throw(state_->transaction.rollback()); }

void ScopedTransaction::undo() {
  const Applied applied = or_throw(state_->transaction.undo());
  if (applied.nothing_to_undo) throw Error{"there is no commit to undo"};
  refuse_conflicts(applied);
}

}  // namespace blastwall

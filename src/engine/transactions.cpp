#include "engine/transactions.hpp"

#include "base/files.hpp"
#include "base/path.hpp"
#include "engine/run.hpp"
#include "engine/sweep_audit.hpp"
#include "policy/protected_paths.hpp"
#include "policy/settings.hpp"

namespace blastwall {
namespace {

Strings secrets_beneath(const Strings& roots, const Policy& policy) {
  Strings secrets;
  for (const ProtectedPath& entry : protected_paths(policy)) {
    const std::string folder{parent_path(entry.pattern)};
    if (entry.protection == Protection::runs_later || !is_within_any(folder, roots)) continue;
    for (const FolderEntry& found : list_folder(folder)) {
      const std::string path = join_path(folder, found.name);
      if (matches_wildcard(file_name(entry.pattern), found.name) && !contains(policy.write_roots, path))
        secrets.push_back(path);
    }
  }
  return secrets;
}

}  // namespace

Result<TransactionPlace> transaction_place(const Policy& policy, bool ends_with_handle) {
  Strings wanted = policy.write_roots;
  if (is_within_any(policy.workspace, wanted)) wanted.push_back(policy.workspace);
  std::ranges::sort(wanted);
  Strings roots;
  for (const std::string& root : wanted) {
    const bool is_covered = is_within(root, policy.workspace) || contains(policy.git_dirs, root);
    if (!is_covered || is_within_any(root, roots) || !exists(root)) continue;
    if (!is_folder(root))
      return fail(root + " is granted as a single file, which a transaction can't cover; grant its folder");
    roots.push_back(root);
  }
  return TransactionPlace{policy.state_dir, policy.run_id, roots, secrets_beneath(roots, policy),
                          ends_with_handle};
}

Result<Applied> commit_guarded(Transaction& transaction, const Policy& policy,
                               const std::function<Strings(const Sweep&)>& report) {
  BW_TRY(HostGuard guard, HostGuard::begin(policy, Sealing::none));
  std::vector<Sweep> sweeps = guard.recovered();
  bool has_swept = false;
  const auto sweep = [&] {
    if (!std::exchange(has_swept, true)) sweeps.push_back(guard.finish());
  };
  Result<Applied> applied = transaction.commit(sweep);
  sweep();
  for (const Sweep& done : sweeps) {
    if (done.is_empty()) continue;
    const Strings notes = report(done);
    if (applied) applied->notes.insert(applied->notes.end(), notes.begin(), notes.end());
  }
  return applied;
}

Strings conflicts_of(const Applied& applied) {
  return first_few(applied.conflicts,
                   [](const Conflict& conflict) { return concat(conflict.path, " ", conflict.reason); });
}

Strings recover_from_crashes() {
  const auto state_dir = state_folder();
  if (!state_dir) return {};  // The command itself will say why.
  const Result<Strings> notes = recover_transactions(*state_dir);
  return notes ? *notes : Strings{notes.error().message};
}

}  // namespace blastwall

namespace blastwall::engine {

Result<Transaction> Run::transaction(const Progress& progress) const {
  if (!policy_.switches.transaction)
    return fail(
        "the run has no transaction, so its changes were made directly; use --transaction for the next");
  return Transaction{{policy_.state_dir, policy_.run_id}, progress};
}

/// The layers must be at rest, so no call may run or start, and the background ends.
Result<Fd> Run::bring_to_rest() {
  Fd alone;
  if (file_) {
    BW_TRY(alone, file_->exclude_calls());
  }
  end_processes();
  return alone;
}

Result<std::vector<Change>> Run::changes(const Progress& progress) const {
  BW_TRY(Transaction pending, transaction(progress));
  return pending.changes();
}

Result<std::optional<Applied>> Run::commit(const Progress& progress) {
  BW_TRY(Transaction pending, transaction(progress));
  BW_CHECK(refresh());
  BW_TRY(const Fd alone, bring_to_rest());
  if (status() == Status::killed_sandbox) return std::nullopt;
  const bool has_layers = pending.method().has_value();
  BW_TRY(Applied applied, commit_guarded(pending, policy_, [&](const Sweep& sweep) {
           return audit_sweep(sweep, record(), store_);
         }));
  if (has_layers && !pending.method()) static_cast<void>(store_.note_layers(policy_.run_id, false));
  const bool was_cut_off = counters().exec_micros >= policy_.caps.exec_micros ||
                           counters().bytes_written > policy_.caps.bytes_written;
  if (was_cut_off && policy_.switches.caps && applied.changes > 0)
    applied.notes.emplace_back(
        "a cap stopped this run, so files may be half written; `blastwall undo` takes the commit back");
  return applied;
}

Result<> Run::rollback(const Progress& progress) {
  BW_TRY(Transaction pending, transaction(progress));
  BW_TRY(const Fd alone, bring_to_rest());
  const bool has_layers = pending.method().has_value();
  BW_CHECK(pending.rollback());
  if (has_layers) static_cast<void>(store_.note_layers(policy_.run_id, false));
  return {};
}

Result<Applied> Run::undo(const Progress& progress) {
  BW_TRY(Transaction pending, transaction(progress));
  BW_TRY(const Fd alone, bring_to_rest());
  return pending.undo();
}

std::string Run::pending_version_of(const std::string& path) const {
  const std::string resolved = resolve_path(path);
  for (const Change& change : changes({}).value_or(std::vector<Change>{})) {
    // A link there is the agent's, and is not followed on the host.
    if (change.path == resolved) return change.after.is_file() ? change.source : "";
  }
  return path;
}

bool Run::has_pending_changes() const {
  const auto pending = changes({});
  return pending && !pending->empty();
}

/// A run of one call keeps its changes only if the program succeeded.
void Run::settle(Transaction& pending, Outcome& outcome) {
  const auto add = [&](const Strings& notes) {
    outcome.notes.insert(outcome.notes.end(), notes.begin(), notes.end());
  };
  if (outcome.exit_code != 0 || status() != Status::running) {
    const Result<> dropped = pending.rollback();
    return add({dropped ? "rolled back: the workspace is as it was" : dropped.error().message});
  }
  const auto applied = commit_guarded(
      pending, policy_, [&](const Sweep& sweep) { return audit_sweep(sweep, record(), store_); });
  if (applied) add(applied->notes);
  if (applied && applied->conflicts.empty()) return;
  pending.keep();
  static_cast<void>(store_.note_layers(policy_.run_id, true));
  add(applied ? conflicts_of(*applied) : Strings{applied.error().message});
  add({concat("nothing was committed; `blastwall diff ", policy_.run_id,
              "` shows the changes, which wait for `commit` or `rollback`")});
  outcome.kind = Outcome::Kind::not_committed;
  outcome.exit_code = kOwnFailureStatus;
}

}  // namespace blastwall::engine

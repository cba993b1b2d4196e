#include "engine/transactions.hpp"

#include "base/files.hpp"
#include "base/path.hpp"
#include "engine/history.hpp"
#include "policy/protected_paths.hpp"
#include "policy/settings.hpp"
#include "workspace/working_copy/leftovers.hpp"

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

Result<TransactionPlace> copy_place(const Policy& policy, Strings roots, bool ends_with_handle) {
  const std::string scratch_folders{parent_path(policy.scratch)};
  std::ranges::sort(roots);
  TransactionPlace place{
      .state_dir = policy.state_dir, .run_id = policy.run_id, .ends_with_handle = ends_with_handle};
  for (const std::string& root : roots) {
    if (root == "/")
      return fail("this wall works in a copy, and can't copy /; grant the folders that are needed");
    const auto status = link_status(root);
    if (status && (S_ISDIR(status->st_mode) || S_ISREG(status->st_mode)) && root != policy.scratch &&
        !is_within_any(root, place.roots))
      place.roots.push_back(root);
  }
  place.left_out = secrets_beneath(place.roots, policy);
  if (is_within_any(scratch_folders, place.roots)) place.left_out.push_back(scratch_folders);
  return place;
}

Result<Applied> commit_guarded(Transaction& transaction, const Policy& policy) {
  const history::Recorders recorders = engine::recorders_for(policy);
  const std::unique_ptr<ChangeKeeper> keeper = recorders.open({});
  const std::unique_ptr<ChangeGuard> guard = recorders.open_guard(*keeper);
  Result<Applied> applied = transaction.commit(guard.get());
  Strings notes = guard->settle(false);
  std::ranges::move(keeper->finish(), std::back_inserter(notes));
  if (applied) std::ranges::move(notes, std::back_inserter(applied->notes));
  return applied;
}

Strings conflicts_of(const Applied& applied) {
  return first_few(applied.conflicts,
                   [](const Conflict& conflict) { return concat(conflict.path, " ", conflict.reason); });
}

Strings notes_left_by_copies() {
  const auto state_dir = state_folder();
  return state_dir ? take_leftover_notes(*state_dir) : Strings{};
}

Strings recover_from_crashes() {
  const auto state_dir = state_folder();
  if (!state_dir) return {};  // The command itself will say why.
  const Result<Strings> notes = recover_transactions(*state_dir);
  return notes ? *notes : Strings{notes.error().message};
}

}  // namespace blastwall

namespace blastwall::engine {
namespace {

Result<Transaction> transaction_of(const Run& run, const Progress& progress) {
  if (!run.policy().switches.transaction)
    return fail(
        "the run has no transaction, so its changes were made directly; use --transaction for the next");
  return Transaction{{run.policy().state_dir, run.policy().run_id}, progress};
}

}  // namespace

Result<Fd> stop_all_writers(Run& run) {
  Fd alone;
  if (run.file() != nullptr) {
    BW_TRY(alone, run.file()->exclude_calls());
  }
  run.end_processes();
  return alone;
}

Result<std::vector<Change>> pending_changes(const Run& run, const Progress& progress) {
  BW_TRY(Transaction pending, transaction_of(run, progress));
  return pending.changes();
}

Result<std::optional<Applied>> commit(Run& run, const Progress& progress) {
  BW_TRY(Transaction pending, transaction_of(run, progress));
  BW_CHECK(run.refresh());
  BW_TRY(const Fd alone, stop_all_writers(run));
  if (run.status() == Status::killed_sandbox) return std::nullopt;
  const bool has_layers = pending.method().has_value();
  BW_TRY(Applied applied, commit_guarded(pending, run.policy()));
  if (has_layers && !pending.method()) static_cast<void>(run.store().note_layers(run.policy().run_id, false));
  const bool was_cut_off = run.counters().exec_micros >= run.policy().caps.exec_micros ||
                           run.counters().bytes_written > run.policy().caps.bytes_written;
  if (was_cut_off && run.policy().switches.caps && applied.changes > 0)
    applied.notes.emplace_back(
        "a cap stopped this run, so files may be half written; `blastwall undo` takes the commit back");
  return applied;
}

Result<> rollback(Run& run, const Progress& progress) {
  BW_TRY(Transaction pending, transaction_of(run, progress));
  BW_TRY(const Fd alone, stop_all_writers(run));
  const bool has_layers = pending.method().has_value();
  BW_CHECK(pending.rollback());
  if (has_layers) static_cast<void>(run.store().note_layers(run.policy().run_id, false));
  return {};
}

Result<Applied> undo(Run& run, const Progress& progress) {
  BW_TRY(Transaction pending, transaction_of(run, progress));
  BW_TRY(const Fd alone, stop_all_writers(run));
  return pending.undo();
}

std::string pending_version_of(const Run& run, const std::string& path) {
  const std::string resolved = resolve_path(path);
  const auto found =
      transaction_of(run, {}).and_then([&](Transaction pending) { return pending.version_of(resolved); });
  return !found || *found == resolved ? path : *found;
}

std::string note_on_killed(const Run& run) {
  return concat("the run was killed, so its changes can't be committed; `blastwall diff ",
                run.policy().run_id, "` shows them, and `rollback` drops them");
}

bool has_pending_changes(const Run& run) {
  const auto pending = pending_changes(run, {});
  return pending && !pending->empty();
}

}  // namespace blastwall::engine

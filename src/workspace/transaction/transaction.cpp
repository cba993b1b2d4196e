#include "workspace/transaction/transaction.hpp"

#include <fcntl.h>
#include <sys/file.h>

#include <cerrno>

#include "base/files.hpp"
#include "base/hash.hpp"
#include "base/path.hpp"
#include "workspace/transaction/comparison.hpp"
#include "workspace/transaction/file_clock.hpp"
#include "workspace/transaction/journal.hpp"
#include "workspace/transaction/layers.hpp"
#include "workspace/transaction/overlay.hpp"
#include "workspace/transaction/recovery.hpp"
#include "workspace/transaction/screening.hpp"
#include "workspace/transaction/set_aside.hpp"
#include "workspace/transaction/undo.hpp"

namespace blastwall {
namespace {

/// One operation's hold on a run's state. It begins by settling what a dead process left, and ends by
/// emptying the trash, once nobody has to wait for that.
class Turn {
 public:
  explicit Turn(const TransactionPlace& place)
      : shelf{place.state_dir}, folder{shelf.pending(place.run_id)}, run_id_{place.run_id} {}
  Turn(const Turn&) = delete;
  Turn& operator=(const Turn&) = delete;
  ~Turn() {
    disk.relock();
    run_lock_ = {};
    shelf_lock_ = {};
    shelf.empty_trash();
  }

  /// `operation` is LOCK_EX to change a root, else LOCK_SH.
  Result<> take(int operation, const ApplyHooks& hooks = {}) {
    if (run_id_.empty() || run_id_.starts_with('.') || contains(run_id_, '/')) {
      return fail(concat("\"", printable(run_id_), "\" is not the id of a run"));
    }
    BW_TRY(shelf_lock_, Lock::take(shelf.folder(), operation));
    if (exists(shelf.journal())) {
      shelf_lock_ = {};
      BW_TRY(shelf_lock_, Lock::take(shelf.folder(), LOCK_EX));
      BW_TRY(notes, recover(shelf, hooks));
    }
    if (!shelf_lock_) return {};
    BW_TRY(run_lock_, Lock::take(folder, LOCK_EX));
    return {};
  }

  Result<> make_run_folder() {
    while (!run_lock_) {
      BW_CHECK(make_folders(folder));
      BW_TRY(run_lock_, Lock::take(folder, LOCK_EX));
    }
    return {};
  }

  Result<> discard_layers() const { return run_lock_ ? shelf.discard(folder) : Result<>{}; }

  /// The ledger, brought up to date, if there are layers. `now` is that of survey_overlay().
  Result<std::optional<Ledger>> surveyed_ledger(std::int64_t now, const ByPath<Fd>& held,
                                                const Progress& progress) {
    if (!run_lock_) return std::nullopt;
    BW_TRY(auto ledger, open_ledger(folder));
    if (ledger && ledger->method == Method::overlay)
      BW_CHECK(survey_overlay(disk, *ledger, now, held, progress));
    return ledger;
  }

  /// The same, with all its bases.
  Result<std::optional<Ledger>> whole_ledger(const ByPath<Fd>& held, const Progress& progress) {
    BW_TRY(auto ledger, surveyed_ledger(0, held, progress));
    if (ledger) BW_CHECK(ledger->read_all_bases());
    return ledger;
  }

  const Shelf shelf;
  const std::string folder;
  Disk disk;
  Strings notes;

 private:
  std::string run_id_;
  Lock shelf_lock_;
  Lock run_lock_;
};

Result<> check_roots(Disk& disk, const Strings& roots) {
  if (roots.empty()) return fail("a transaction needs a folder that may be written");
  for (const std::string& root : roots) {
    BW_TRY(const Stamp stamp, disk.stamp(root));
    if (!stamp.is_folder() || root == "/")
      return fail(concat("a transaction can't cover ", root, ": it is not a project's folder"));
  }
  return {};
}

}  // namespace

Transaction::Transaction(TransactionPlace place, Progress progress)
    : place_{std::move(place)}, progress_{std::move(progress)} {}

Result<std::vector<Layer>> Transaction::begin_call(Method method, bool is_still_mounted) {
  Turn turn{place_};
  BW_CHECK(make_folders(turn.shelf.folder()));
  BW_CHECK(turn.take(LOCK_SH));
  BW_CHECK(turn.make_run_folder());
  const std::optional<Method> pending = method_of_layers(turn.folder);
  ByPath<Fd> held = hold_git_indexes(place_.roots);
  if (pending) {
    BW_TRY(const std::int64_t now, next_file_time(turn.folder));
    BW_TRY(auto ledger, turn.surveyed_ledger(now, git_indexes_, progress_));
    git_indexes_ = std::move(held);
    if (pending != Method::overlay) return ledger->layers();
    if (!is_still_mounted) {
      BW_CHECK(drop_outdated_copies(turn.disk, *ledger));
      ledger->surveyed = std::max(ledger->surveyed, now);
    }
    BW_CHECK(save_ledger(*ledger));
    return ledger->layers();
  }
  git_indexes_ = std::move(held);
  turn.shelf.discard_abandoned_layers();
  if (place_.ends_with_handle) {
    BW_TRY(lifeline_, open_file(turn.shelf.lifeline(place_.run_id), O_RDONLY | O_CREAT));
    if (flock(lifeline_.get(), LOCK_SH) != 0) return fail(errno, "lock", turn.folder);
  }
  const Result<Ledger> ledger = check_roots(turn.disk, place_.roots).and_then([&] {
    return make_layers(turn.disk, turn.folder, place_, method, progress_);
  });
  if (!ledger) static_cast<void>(turn.discard_layers());
  return ledger.map(&Ledger::layers);
}

Result<> Transaction::end_call() {
  if (method() != Method::overlay) return {};
  Turn turn{place_};
  BW_CHECK(turn.take(LOCK_SH));
  // Reading the clock may take a tick, which pays only if more calls follow.
  const std::int64_t now = place_.ends_with_handle ? 0 : next_file_time(turn.folder).value_or(0);
  BW_TRY(auto ledger, turn.surveyed_ledger(now, git_indexes_, progress_));
  return ledger ? save_ledger(*ledger) : Result<>{};
}

std::optional<Method> Transaction::method() const {
  return method_of_layers(Shelf{place_.state_dir}.pending(place_.run_id));
}

Result<std::vector<Change>> Transaction::changes() {
  Turn turn{place_};
  BW_CHECK(turn.take(LOCK_SH));
  BW_TRY(const auto ledger, turn.whole_ledger(git_indexes_, progress_));
  if (!ledger) return std::vector<Change>{};
  BW_TRY(Comparison comparison, compare(turn.disk, *ledger, progress_));
  return std::move(comparison.changes);
}

Result<std::string> Transaction::version_of(const std::string& path) {
  Turn turn{place_};
  BW_CHECK(turn.take(LOCK_SH));
  BW_TRY(auto ledger, turn.surveyed_ledger(0, git_indexes_, progress_));
  if (!ledger || !is_within_any(path, ledger->roots)) return path;
  BW_CHECK(ledger->read_bases_in(parent_path(path)));
  const Base& base = ledger->bases[path];
  std::string source = ledger->in_layer(path);
  BW_TRY(const Stamp after, turn.disk.stamp(source));
  if (!after.exists()) return base.in_layer.exists() ? "" : path;
  if (is_mere_copy(turn.disk, source, after, base)) return path;
  return after.is_file() ? source : "";
}

Result<Applied> Transaction::commit(ChangeGuard* guard) {
  const ApplyHooks hooks{.progress = progress_, .on_step = on_step_};
  Turn turn{place_};
  BW_CHECK(turn.take(LOCK_EX, hooks));
  BW_TRY(auto ledger, turn.whole_ledger(git_indexes_, progress_));
  Comparison comparison;
  if (ledger) {
    BW_TRY(comparison, compare(turn.disk, *ledger, progress_));
  }
  turn.disk.relock();
  Applied applied;
  for (const Change& change : comparison.changes) {
    if (!change.conflict.empty()) applied.conflicts.push_back({change.path, change.conflict});
  }
  if (guard != nullptr && applied.conflicts.empty() && ledger) {
    BW_TRY(const std::set<std::string> held, screen(*guard, comparison.changes, ledger->folder));
    BW_TRY(const Strings kept, set_aside_secrets(*guard, *ledger, comparison.changes, held,
                                                 set_aside_folder(place_.state_dir, new_uuid())));
    turn.notes.insert(turn.notes.end(), kept.begin(), kept.end());
    std::erase_if(comparison.changes, [&](const Change& change) { return held.contains(change.path); });
    std::erase_if(comparison.folders, [&](const auto& folder) { return held.contains(folder.first); });
  }
  if (comparison.changes.empty()) {
    BW_CHECK(turn.discard_layers());
  } else if (applied.conflicts.empty()) {
    // If this is taken back, the bases that were just found must be there for the next try.
    if (ledger->method == Method::overlay) BW_CHECK(save_ledger(*ledger));
    Plan plan{.id = new_uuid(),
              .run_id = place_.run_id,
              .undo_folder = turn.shelf.name_undo_folder(place_.run_id, ledger->roots.front()),
              .changes = comparison.changes.size(),
              .folders = std::move(comparison.folders)};
    plan.swaps = swaps_for(comparison.changes, plan.undo_folder);
    BW_TRY(applied, apply(turn.disk, turn.shelf, std::move(plan), hooks));
    for (Change& change : comparison.changes) applied.paths.push_back(std::move(change.path));
  }
  applied.notes.insert(applied.notes.begin(), turn.notes.begin(), turn.notes.end());
  return applied;
}

Result<> Transaction::rollback() {
  Turn turn{place_};
  BW_CHECK(turn.take(LOCK_SH));
  return turn.discard_layers();
}

Result<Applied> Transaction::undo() {
  const ApplyHooks hooks{.progress = progress_, .on_step = on_step_};
  Turn turn{place_};
  BW_CHECK(turn.take(LOCK_EX, hooks));
  const std::string folder = turn.shelf.find_undo_folder(place_.run_id);
  Applied applied{.nothing_to_undo = folder.empty()};
  if (!folder.empty()) {
    BW_TRY(const auto record, Journal::read(folder + "/record"));
    if (!record || record->phase != Phase::done) return fail(concat(folder, "/record is damaged"));
    if (record->undo_folder != folder)
      return fail(concat(folder, " was moved; put it back at ", record->undo_folder));
    BW_TRY(Plan plan, plan_undo(turn.disk, *record, applied.conflicts));
    if (applied.conflicts.empty()) {
      BW_TRY(applied, apply(turn.disk, turn.shelf, std::move(plan), hooks));
    }
  }
  applied.notes.insert(applied.notes.begin(), turn.notes.begin(), turn.notes.end());
  return applied;
}

void Transaction::keep() {
  unlink(Shelf{place_.state_dir}.lifeline(place_.run_id).c_str());
  place_.ends_with_handle = false;
}

Result<Strings> recover_transactions(const std::string& state_dir) {
  if (!exists(state_dir + "/transactions/journal")) return Strings{};
  const Shelf shelf{state_dir};
  Result<Strings> notes;
  {
    // Whoever holds the lock is either writing this journal, or about to settle it.
    BW_TRY(const Lock lock, Lock::take(shelf.folder(), LOCK_EX | LOCK_NB));
    if (lock) notes = recover(shelf, {});
  }
  shelf.empty_trash();
  return notes;
}

Strings pending_transactions(const std::string& state_dir) { return Shelf{state_dir}.pending_runs(); }

}  // namespace blastwall

#include "reports/pruning.hpp"

#include <fcntl.h>
#include <sys/file.h>

#include <map>
#include <set>

#include "base/clock.hpp"
#include "base/files.hpp"
#include "base/hash.hpp"
#include "base/path.hpp"
#include "base/timestamp.hpp"
#include "engine/run.hpp"
#include "policy/cache_shelf.hpp"
#include "policy/notebook.hpp"
#include "policy/settings.hpp"
#include "reports/report.hpp"
#include "store/history.hpp"
#include "store/log_records.hpp"
#include "store/log_shelf.hpp"
#include "store/postgres.hpp"
#include "workspace/guard/held_files.hpp"
#include "workspace/history/file_tools.hpp"
#include "workspace/transaction/set_aside.hpp"
#include "workspace/transaction/shelf.hpp"
#include "workspace/transaction/transaction.hpp"

namespace blastwall {
namespace {

constexpr std::size_t kIdLength = 36;
constexpr std::size_t kMostFailures = 20;

class Pruner {
 public:
  Pruner(const std::string& state_dir, PruneOrder order, const std::string& abandoned_before)
      : state_dir_{state_dir},
        order_{std::move(order)},
        abandoned_before_{std::min(abandoned_before, order_.before)},
        store_{state_dir},
        history_{state_dir, database_url()},
        shelf_{state_dir} {}

  /// A run's row goes after its files and its audit rows, so nothing is ever left without an owner.
  Result<Pruned> run() {
    BW_CHECK(store_.archive());
    BW_TRY(const Cut cut, history_.plan(order_.before, order_.spares_faults));
    if (cut.old_rows.ends_at_fault) {
      done_.failures.emplace_back(
          "the hash chain is broken, so the audit rows from there on were kept; "
          "see `blastwall audit verify`, and then prune with --older-than");
    }
    if (!order_.is_dry_run) BW_CHECK(history_.remove_audit_rows(cut));
    done_.audit_rows = cut.old_rows.rows;
    done_.chain_faults = cut.old_rows.faults;
    BW_TRY(done_.proposals, history_.remove_proposals(cut, order_.is_dry_run));
    BW_TRY(done_.tokens, history_.remove_tokens(cut, order_.is_dry_run));
    BW_CHECK(tidy_shelf());
    find_belongings();
    BW_CHECK(history_.each_old_runs(cut, [&](std::vector<OldRun> runs) {
      std::erase_if(runs, [&](const OldRun& run) { return must_stay(run); });
      // Only now, because a commit may just have made one out of the pending changes.
      const std::set<std::string> can_undo = runs_with_undo_record();
      Strings ids;
      for (const OldRun& run : runs) {
        if (!can_undo.contains(run.id) && clear_away(run)) ids.push_back(run.id);
      }
      return order_.is_dry_run ? Result<>{} : history_.remove_runs(cut, ids);
    }));
    BW_CHECK(remove_orphans());
    remove_loose_files();
    const RemovedCaches caches = remove_caches(state_dir_, {order_.before}, order_.is_dry_run);
    done_.project_caches = caches.projects;
    done_.cache_bytes = caches.bytes;
    std::ranges::copy(caches.failures, std::back_inserter(done_.failures));
    if (order_.is_dry_run) return std::move(done_);
    shelf_.empty_trash(true);
    tidy_log_lists(state_dir_);
    const Result<std::uint64_t> freed = history_.shrink();
    if (has_worked(freed)) done_.database_bytes = *freed;
    return std::move(done_);
  }

 private:
  template <class T>
  bool has_worked(const Result<T>& result) {
    if (!result && done_.failures.size() < kMostFailures) done_.failures.push_back(result.error().message);
    return result.has_value();
  }

  static bool is_older(const std::string& path, const std::string& time) {
    const auto status = link_status(path);
    return status && timestamp_of(*status) < time;
  }

  void remove(const std::string& path, std::uint64_t& count) {
    if (order_.is_dry_run || has_worked(remove_tree(path))) ++count;
  }

  Result<> tidy_shelf() {
    BW_TRY(const Lock turn, Lock::take(shelf_.folder(), LOCK_SH));
    if (!turn || exists(shelf_.journal())) return {};  // A recovery may need any of it.
    if (!order_.is_dry_run) shelf_.discard_abandoned_layers();
    for (const FolderEntry& entry : list_folder(undo_folder())) {
      const std::string path = join_path(undo_folder(), entry.name);
      if (is_older(path, order_.before) && (order_.is_dry_run || has_worked(shelf_.discard(path))))
        removed_undo_records_.insert(entry.name);
    }
    done_.undo_records = removed_undo_records_.size();
    return {};
  }

  std::string undo_folder() const { return shelf_.folder() + "/undo"; }

  /// A record's name ends in its run's id.
  std::set<std::string> runs_with_undo_record() const {
    std::set<std::string> ids;
    for (const FolderEntry& entry : list_folder(undo_folder())) {
      if (!removed_undo_records_.contains(entry.name))
        ids.insert(entry.name.substr(entry.name.rfind('_') + 1));
    }
    return ids;
  }

  void find_belongings() {
    for (Belonging& conversation : order_.conversations)
      belongings_[conversation.run_id].push_back(std::move(conversation));
    const auto find_in = [&](const std::string& folder, Belonging::Kind kind) {
      for (const FolderEntry& entry : list_folder(folder)) {
        const std::string id = entry.name.substr(0, kIdLength);
        const std::string path = join_path(folder, entry.name);
        const auto status = is_uuid(id) ? link_status(path) : std::nullopt;
        if (status && status->st_uid == geteuid()) belongings_[id].push_back({kind, id, path});
      }
    };
    // Any user could have put a link in this folder's place.
    if (const std::string all = resolve_path("/tmp") + "/agent"; resolve_path(all) == all)
      find_in(all, Belonging::Kind::scratch_folder);
    find_in(state_dir_ + "/live", Belonging::Kind::leftover);
    find_in(log_folder(state_dir_), Belonging::Kind::log);
    for (const history::Catalog& catalog : history::Catalog::all_in(state_dir_)) {
      for (const history::SpanName& span : catalog.spans())
        belongings_[span.run_id].push_back({Belonging::Kind::history, span.run_id, span.folder});
      find_in(history::marks_of(catalog.folder()), Belonging::Kind::leftover);
    }
    if (store_.is_shared()) find_in(RunFile::folder(state_dir_, Reach::shared), Belonging::Kind::leftover);
  }

  void remove_belongings(const std::string& id, Belonging::Kind kind) {
    const std::array counts{&done_.conversations, &done_.scratch_folders, &done_.leftovers, &done_.logs,
                            &done_.history_records};
    const auto found = belongings_.find(id);
    if (found == belongings_.end()) return;
    for (const Belonging& belonging : found->second) {
      if (belonging.kind == kind) remove(belonging.path, *counts.at(static_cast<std::size_t>(kind)));
    }
  }

  /// A call may have come since the run's row was brought up to date.
  bool is_in_use(const std::string& id) const {
    const auto file = is_uuid(id) ? RunFile::open(state_dir_, id, store_.reach()) : fail("");
    return file && ((*file)->is_busy() || (*file)->record().active_at >= abandoned_before_);
  }

  /// False if the run's changes must stay.
  bool drop_layers(const std::string& id, bool has_layers_somewhere) {
    const bool has_layers_here = exists(shelf_.pending(id));
    if (!has_layers_here && !has_layers_somewhere) return true;
    Transaction pending{{state_dir_, id}};
    const auto changes = has_layers_here ? pending.changes() : fail("they are on another replica");
    const bool has_changes = !changes || !changes->empty();
    if (has_changes && !order_.drops_pending_changes) {
      done_.kept_for_changes.push_back(id);
      return false;
    }
    done_.pending_transactions += has_changes;
    return order_.is_dry_run || has_worked(pending.rollback());
  }

  /// If it need not, its layers are gone afterwards.
  bool must_stay(const OldRun& run) {
    const bool is_open = run.status == Status::running;
    if ((is_open && run.active_at >= abandoned_before_) || is_in_use(run.id)) return true;
    if (is_open && !order_.ends_abandoned_runs) {
      ++done_.kept_open;
      return true;
    }
    return !drop_layers(run.id, run.has_layers);
  }

  /// Removes all that the run has on this machine. False if it couldn't be ended.
  bool clear_away(const OldRun& run) {
    const bool is_open = run.status == Status::running;
    // First, or it would resume in a run that is over.
    remove_belongings(run.id, Belonging::Kind::conversation);
    if (is_open && !order_.is_dry_run &&
        !has_worked(engine::Run::open(run.id).and_then([](const auto& opened) { return opened->end(); })))
      return false;
    remove_belongings(run.id, Belonging::Kind::scratch_folder);
    remove_belongings(run.id, Belonging::Kind::leftover);
    remove_belongings(run.id, Belonging::Kind::log);
    remove_belongings(run.id, Belonging::Kind::history);
    belongings_.erase(run.id);
    ++done_.runs;
    done_.abandoned_runs += is_open;
    done_.proposals += run.proposals;
    done_.tokens += run.tokens;
    return true;
  }

  /// What is left of runs that have no row: another replica has pruned them, or they never started. A scratch
  /// folder alone may be another state folder's.
  Result<> remove_orphans() {
    const std::string other_store =
        RunFile::folder(state_dir_, store_.is_shared() ? Reach::local : Reach::shared);
    for (const auto& [id, all] : belongings_) {
      const auto is_ours = [](const Belonging& one) { return one.kind != Belonging::Kind::scratch_folder; };
      const auto is_idle = [&](const Belonging& one) { return is_older(one.path, abandoned_before_); };
      if (std::ranges::none_of(all, is_ours) || !std::ranges::all_of(all, is_idle)) continue;
      BW_TRY(const bool has_row, history_.has_run(id));
      if (has_row || (!id.empty() && exists(join_path(other_store, id))) || is_in_use(id)) continue;
      for (const auto kind : {Belonging::Kind::conversation, Belonging::Kind::scratch_folder,
                              Belonging::Kind::leftover, Belonging::Kind::log, Belonging::Kind::history})
        remove_belongings(id, kind);
    }
    for (const std::string& id : order_.drops_pending_changes ? shelf_.pending_runs() : Strings{}) {
      BW_TRY(const bool has_row, history_.has_run(id));
      if (!has_row && is_older(shelf_.pending(id), abandoned_before_) && !is_in_use(id))
        drop_layers(id, false);
    }
    return {};
  }

  void remove_loose_files() {
    const auto remove_in = [&](const std::string& folder, const std::string& time, std::uint64_t& count,
                               const auto& is_meant) {
      for (const FolderEntry& entry : list_folder(folder)) {
        const std::string path = join_path(folder, entry.name);
        const auto status = link_status(path);
        if (status && timestamp_of(*status) < time && is_meant(entry.name, *status)) remove(path, count);
      }
    };
    const auto any = [](auto&&...) { return true; };
    remove_in(set_aside_folder(state_dir_), order_.before, done_.set_aside_folders, any);
    remove_in(guard::held_folder(state_dir_), order_.before, done_.leftovers,
              [](const std::string&, const struct stat& file) {
                return std::chrono::seconds{time(nullptr) - file.st_mtime} > kLifeOfHeldFiles;
              });
    // The next call in that workspace makes its index again.
    std::uint64_t uncounted = 0;
    for (const FolderEntry& entry : list_folder(notebooks_in(state_dir_))) {
      const std::string folder = join_path(notebooks_in(state_dir_), entry.name);
      remove_in(folder, order_.before, uncounted,
                [](const std::string& name, const struct stat&) { return name.starts_with("index-"); });
      if (!order_.is_dry_run) rmdir(folder.c_str());
    }
    // Only earlier releases wrote these.
    for (const char* folder : {"/calls", "/sealed-1"})
      remove_in(state_dir_ + folder, order_.before, done_.leftovers, any);
    // What a killed process had only begun to write.
    const auto is_empty = [](const std::string&, const struct stat& file) {
      return S_ISREG(file.st_mode) && file.st_size == 0;
    };
    for (const std::string& folder : {RunFile::folder(state_dir_, Reach::local),
                                      RunFile::folder(state_dir_, Reach::local, Lifetime::one_call)})
      remove_in(folder, abandoned_before_, done_.leftovers, is_empty);
    remove_in(state_dir_, abandoned_before_, done_.leftovers,
              [](const std::string& name, const struct stat&) { return name.starts_with("arriving-"); });
  }

  std::string state_dir_;
  PruneOrder order_;
  std::string abandoned_before_;
  Store store_;
  History history_;
  Shelf shelf_;
  std::map<std::string, std::vector<Belonging>> belongings_;  ///< By run.
  std::set<std::string> removed_undo_records_;
  Pruned done_;
};

}  // namespace

Result<std::string> read_cutoff(std::string_view text) {
  Result<std::string> time = read_since(text);
  if (time && *time > timestamp_now())
    return fail(
        concat("\"", shorten(text, 80), "\" is in the future; to remove all that is over, give the age 0s"));
  if (time && !lowercase(trim(text)).ends_with('m')) return time;
  return fail(concat("can't read \"", shorten(text, 80), "\" as an age; ",
                     time ? "m could be minutes or months, so write it in s, h, d or w"
                          : "expected one such as 36h, 90d or 52w, or a date such as 2025-01-31"));
}

Result<Pruned> prune(PruneOrder order) {
  BW_TRY(const std::string state_dir, state_folder());
  BW_TRY(const std::string abandoned_before, read_since(kIdleOfAbandonedRun));
  BW_CHECK(make_folders(state_dir));
  const std::string lock = state_dir + "/prune.lock";
  BW_CHECK(open_file(lock, O_RDONLY | O_CREAT));
  BW_TRY(const Lock turn, Lock::take(lock, LOCK_EX | LOCK_NB));
  if (!turn && !order.is_dry_run)
    return fail("another prune of this state folder is under way; try again when it has ended");
  return Pruner{state_dir, std::move(order), abandoned_before}.run();
}

}  // namespace blastwall

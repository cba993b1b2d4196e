#include "workspace/working_copy/delivery.hpp"

#include <sys/file.h>

#include <ranges>
#include <span>

#include "base/hash.hpp"
#include "base/path.hpp"
#include "workspace/transaction/comparison.hpp"
#include "workspace/transaction/content.hpp"
#include "workspace/transaction/covered_copy.hpp"
#include "workspace/transaction/file_clock.hpp"
#include "workspace/transaction/recovery.hpp"
#include "workspace/transaction/screening.hpp"
#include "workspace/working_copy/leftovers.hpp"

namespace blastwall {
namespace {

class Courier {
 public:
  Courier(Disk& disk, Ledger& ledger, const Destination& destination, Strings& notes)
      : disk_{disk},
        ledger_{ledger},
        destination_{destination},
        notes_{notes},
        shelf_{destination.policy.state_dir} {}

  Result<Delivered> run() {
    keeper_->charge_to(destination_.call, false);
    offer_changed_covers(ledger_, *guard_);
    const Result<> delivered = deliver_changes();
    std::ranges::move(guard_->settle(false), std::back_inserter(notes_));
    std::ranges::move(keeper_->finish(), std::back_inserter(notes_));
    return delivered.map([&] { return delivered_; });
  }

 private:
  /// The changes of one swap, or one folder's new attributes.
  using Part = std::vector<Change*>;

  Result<> deliver_changes() {
    BW_TRY(comparison_, compare(disk_, ledger_, destination_.progress));
    for (Change& change : comparison_.changes) by_path_.emplace_hint(by_path_.end(), change.path, &change);
    note_unchanged();
    // From here on, a write must move the stamps that were compared.
    BW_CHECK(next_file_time(ledger_.folder));
    if (!comparison_.changes.empty()) {
      BW_CHECK(apply_guarded());
      for (const Change* change : applied_) rebase(*change);
      BW_CHECK(set_aside_held());
      BW_CHECK(next_file_time(ledger_.folder));
    }
    disk_.relock();
    return save_ledger(ledger_);
  }

  /// What the sandbox only opened or refreshed may give way to a person's version.
  void note_unchanged() {
    for (auto& [path, base] : ledger_.bases) {
      const Stamp& now = comparison_.in_layer[path];
      if (!base.is_uncopied && !now.is_still(base.in_layer) && !by_path_.contains(path))
        take_as_unchanged(base, ledger_.in_layer(path), now);
    }
  }

  void take_as_unchanged(Base& base, const std::string& source, const Stamp& stamp) {
    base.in_layer = stamp;
    if (stamp.is_folder()) base.xattrs = read_attributes(disk_, source).value_or(Attributes{}).xattrs;
  }

  Result<> apply_guarded() {
    disk_.relock();
    BW_TRY(screened_out_, screen(*guard_, comparison_.changes, ledger_.folder));
    for (const std::string& path : screened_out_) hold(path, "");
    for (const Change& change : comparison_.changes) {
      if (!change.conflict.empty()) hold(change.path, change.conflict);
    }
    announce(*keeper_);
    const std::vector<Part> parts = parts_to_apply();
    forgive_links(parts);
    // If this process dies, the next must not take those times for a person's edits.
    static_cast<void>(save_ledger(ledger_));
    apply_each(parts);
    disk_.relock();
    return {};
  }

  /// A folder that holds such a path can't be removed either.
  void hold(const std::string& path, const std::string& reason) {
    held_.try_emplace(path, reason);
    for (auto above = by_path_.find(parent_path(path));
         above != by_path_.end() && !above->second->after.is_folder();
         above = by_path_.find(parent_path(above->first)))
      held_.try_emplace(above->first, concat("holds ", path));
  }

  /// Whether it is in a new folder that is held.
  bool has_no_place(const Change& change) const {
    if (held_.empty()) return false;
    for (auto above = by_path_.find(parent_path(change.path));
         above != by_path_.end() && !above->second->before.is_folder();
         above = by_path_.find(parent_path(above->first))) {
      if (held_.contains(above->first)) return true;
    }
    return false;
  }

  bool is_held(const Change& change) const { return held_.contains(change.path) || has_no_place(change); }

  void announce(ChangeKeeper& keeper) {
    const auto tell = [&](const Change& change, Intent intent) {
      if (is_held(change)) return;
      if (const Result<> kept = keeper.before({change.path}, intent); !kept)
        hold(change.path, concat("can't be kept in history (", kept.error().message, ")"));
    };
    const auto replaces = [](const Change& change) {
      return change.before.exists() && !edits_folder(change);
    };
    for (const Change& change : std::views::reverse(comparison_.changes)) {
      if (replaces(change)) tell(change, Intent::remove);
    }
    for (const Change& change : comparison_.changes) {
      if (!replaces(change)) tell(change, Intent::make);
    }
  }

  std::vector<Part> parts_to_apply() {
    std::vector<Part> parts;
    for (Change& change : comparison_.changes) {
      if (is_held(change)) continue;
      const Change* top = parts.empty() ? nullptr : parts.back().front();
      if (top == nullptr || edits_folder(*top) || !is_within(change.path, top->path)) parts.emplace_back();
      parts.back().push_back(&change);
    }
    return parts;
  }

  /// History may keep a file by linking it, and an attempt that fails renames it. Both move its change time.
  void forgive_links(std::span<const Part> parts) {
    for (Change* change : std::views::join(parts)) {
      const Stamp now = change->before.exists() ? disk_.stamp(change->path).value_or(Stamp{}) : Stamp{};
      if (!now.exists() || !now.looks_like(change->before)) continue;
      const auto base = ledger_.bases.find(change->path);
      if (base != ledger_.bases.end() && base->second.in_root.is_still(change->before))
        base->second.in_root = now;
      change->before = now;
    }
  }

  /// All at once if that works. Otherwise it halves them, until the part at fault is alone.
  void apply_each(std::span<const Part> parts) {
    if (parts.empty()) return;
    const Result<Applied> applied = apply_together(parts);
    if (applied) std::ranges::copy(applied->notes, std::back_inserter(notes_));
    if (applied && applied->conflicts.empty()) {
      std::ranges::copy(std::views::join(parts), std::back_inserter(applied_));
      return;
    }
    forgive_links(parts);
    if (parts.size() > 1) {
      apply_each(parts.first(parts.size() / 2));
      return apply_each(parts.subspan(parts.size() / 2));
    }
    // If either side has just changed it, the next comparison has a better picture.
    if (applied ||
        std::ranges::any_of(parts[0], [&](const Change* change) { return is_in_motion(*change); })) {
      delivered_.has_postponed = true;
      return;
    }
    for (const Change* change : parts[0])
      held_.try_emplace(change->path, concat("can't be changed (", applied.error().message, ")"));
  }

  bool is_in_motion(const Change& change) {
    return change.after.exists() && !disk_.stamp(change.source).value_or(change.after).is_still(change.after);
  }

  Result<Applied> apply_together(std::span<const Part> parts) {
    Plan plan{.id = new_uuid(), .run_id = destination_.policy.run_id};
    plan.undo_folder = concat(ledger_.folder, "/outgoing-", plan.id);
    std::vector<Change> changes;
    for (const Change* change : std::views::join(parts)) {
      changes.push_back(*change);
      if (edits_folder(*change)) plan.folders[change->path] = comparison_.folders[change->path];
    }
    plan.swaps = swaps_for(changes, plan.undo_folder);
    BW_TRY(const Lock turn, Lock::take(shelf_.folder(), LOCK_EX));
    BW_TRY(Strings notes, recover(shelf_, {}));
    std::ranges::move(notes, std::back_inserter(notes_));
    return apply(disk_, shelf_, std::move(plan), {destination_.progress});
  }

  /// Both sides have this version now, unless a person has changed the host's already.
  void rebase(const Change& change) {
    if (!change.after.exists()) {
      ledger_.bases.erase(change.path);
      return;
    }
    Base& base = ledger_.bases[change.path] = {disk_.stamp(change.path).value_or(Stamp{})};
    // Some file systems round a time down, by up to two seconds.
    const bool has_its_time = base.in_root.modified <= change.after.modified &&
                              base.in_root.modified > change.after.modified - 2 * kNanosPerSecond;
    base.is_unknown = !base.in_root.has_type_of(change.after) || (change.after.is_file() && !has_its_time);
    if (base.in_root.is_file()) base.index_digest = index_digest(disk_, change.path);
    take_as_unchanged(base, change.source, change.after);
  }

  Result<> set_aside_held() {
    if (held_.empty()) return {};
    delivered_.has_set_aside = true;
    std::vector<Change> held;
    for (const auto& [path, reason] : held_) {
      Change change = *by_path_.at(path);
      change.conflict = reason;
      if (!has_no_place(change)) held.push_back(std::move(change));
    }
    const auto stays = [&](const Change& change) {
      return edits_folder(change) || contains(ledger_.roots, change.path);
    };
    // The bases go first. With its base, a version that has been moved away would read as a removal.
    for (const Change& change : held) {
      auto at = stays(change) ? ledger_.bases.end() : ledger_.bases.lower_bound(change.path);
      while (at != ledger_.bases.end() && is_within(at->first, change.path)) at = ledger_.bases.erase(at);
    }
    BW_CHECK(save_ledger(ledger_));
    // The guard has its own copy of what it holds.
    std::vector<Change> unkept;
    for (const Change& change : held) {
      if (!screened_out_.contains(change.path)) unkept.push_back(change);
      if (screened_out_.contains(change.path) && !stays(change))
        BW_CHECK(disk_.remove(ledger_.in_layer(change.path)));
    }
    BW_CHECK(set_aside_versions(disk_, shelf_, ledger_, unkept, notes_));
    for (const Change& change : held) {
      if (!stays(change)) continue;
      Base& base = ledger_.bases[change.path] = {.in_root = change.before, .is_unknown = true};
      take_as_unchanged(base, change.source, change.after);
    }
    return {};
  }

  Disk& disk_;
  Ledger& ledger_;
  const Destination& destination_;
  Strings& notes_;
  const Shelf shelf_;
  const std::unique_ptr<ChangeKeeper> keeper_ = destination_.history.open();
  const std::unique_ptr<ChangeGuard> guard_ = destination_.history.open_guard(*keeper_);
  Comparison comparison_;
  std::set<std::string> screened_out_;
  ByPath<Change*> by_path_;
  ByPath<std::string> held_;  ///< The changes that won't be made, and why.
  std::vector<const Change*> applied_;
  Delivered delivered_;
};

}  // namespace

Result<Delivered> deliver(Disk& disk, Ledger& ledger, const Destination& destination, Strings& notes) {
  return Courier{disk, ledger, destination, notes}.run();
}

}  // namespace blastwall

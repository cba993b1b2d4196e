#include "workspace/transaction/comparison.hpp"

#include <set>

#include "base/path.hpp"
#include "policy/change_keeper.hpp"
#include "workspace/transaction/content.hpp"
#include "workspace/transaction/overlay.hpp"

namespace blastwall {
namespace {

class Comparer {
 public:
  Comparer(Disk& disk, const Ledger& ledger) : disk_{disk}, ledger_{ledger} {}

  Result<Comparison> run(const Progress& progress) {
    BW_CHECK(list_layers());
    BW_CHECK(find_untouchable());
    std::uint64_t done = 0;
    for (const auto& [path, after] : layer_) {
      if (progress) progress("comparing", ++done, layer_.size());
      BW_CHECK(compare_path(path, after));
    }
    relink();
    Comparison result{.folders = std::move(folders_), .in_layer = std::move(layer_)};
    for (auto& [path, change] : changes_) result.changes.push_back(std::move(change));
    return result;
  }

 private:
  Result<> list_layers() {
    for (const auto& [path, base] : ledger_.bases) layer_.emplace_hint(layer_.end(), path, Stamp{});
    for (const std::string& root : ledger_.roots) {
      const std::string top = ledger_.in_layer(root);
      BW_TRY(const Stamp found, disk_.stamp(top));
      if (!found.exists()) return fail(concat("the copy ", top, " is gone; roll the transaction back"));
      BW_CHECK(disk_.walk(top, [&](const std::string& source, const Stamp& stamp) {
        const std::string path = root + source.substr(top.size());
        if (is_within_any(path, ledger_.left_out)) return false;
        // What a live process has changed since the survey waits for the next one.
        if (!layer_.contains(path) && needs_base(path)) return false;
        layer_[path] = is_whiteout(stamp) ? Stamp{} : stamp;
        return true;
      }));
    }
    return {};
  }

  bool needs_base(const std::string& path) const {
    const auto parent = ledger_.open_folders.find(parent_path(path));
    return parent != ledger_.open_folders.end() && !parent->second.is_new;
  }

  Result<> find_untouchable() {
    Strings kept;
    for (const std::string& path : ledger_.left_out) {
      if (!is_within_any(path, ledger_.roots)) continue;
      if (disk_.stamp(path).map(&Stamp::exists).value_or(true)) kept.push_back(path);
    }
    for (const auto& [path, base] : ledger_.bases) {
      if (base.is_uncopied) kept.push_back(path);
    }
    for (const std::string& path : kept) {
      for (auto above = parent_path(path); above != "/"; above = parent_path(above))
        holds_untouchable_.emplace(above);
    }
    return {};
  }

  Result<> compare_path(const std::string& path, const Stamp& after) {
    if (is_within(path, uncopied_)) return {};
    const auto known = ledger_.bases.find(path);
    const Base& base = known == ledger_.bases.end() ? no_base_ : known->second;
    Change change{.path = path, .source = ledger_.in_layer(path), .after = after};
    if (base.is_uncopied) {
      uncopied_ = path;
      change.before = base.in_root;
      if (after.exists()) add(std::move(change), "can't be read, so the snapshot lacks it");
      return {};
    }
    const bool is_untouched = after.exists() && !after.is_folder() && after.is_still(base.in_layer);
    if (is_untouched && after.links == 1) return {};
    BW_TRY(change.before, disk_.stamp(path));
    if (after.is_folder() && (base.in_root.is_folder() || change.before.is_folder())) {
      return compare_folders(std::move(change), base);
    }
    bool is_contested = base.is_unknown || !change.before.is_still(base.in_root);
    if (is_untouched || (!is_contested && is_only_opened(change, base))) {
      if (after.links > 1 && !is_contested) shared_.push_back(std::move(change));
      return {};
    }
    if (S_ISSOCK(after.mode)) change.after = {};  // Its server doesn't outlive the run.
    if (!change.before.exists() && !change.after.exists()) return {};
    const bool is_index = !base.index_digest.empty();
    if ((is_contested || is_index) && is_mere_copy(disk_, change.source, after, base)) return {};
    if (is_index) is_contested = is_contested && index_digest(disk_, path) != base.index_digest;
    if (is_contested && do_both_sides_agree(change)) return {};
    const std::string conflict = is_contested ? what_happened(base.in_root, change.before) : "";
    return add_swap(std::move(change), conflict);
  }

  bool is_only_opened(const Change& change, const Base& base) {
    const Stamp& now = change.after;
    const Stamp& then = base.in_layer;
    const bool is_relinked = now.links > then.links || (ledger_.method == Method::snapshot &&
                                                        now.inode != then.inode && then.links > 1);
    if (!now.exists() || !now.has_access_of(then) || now.modified != then.modified || is_relinked)
      return false;
    if (!are_alike(disk_, change.source, change.path)) return false;
    const auto agents = read_attributes(disk_, change.source);
    const auto roots = read_attributes(disk_, change.path);
    return agents && roots && agents->xattrs == roots->xattrs;
  }

  bool do_both_sides_agree(const Change& change) {
    if (!change.after.exists()) return false;
    if (are_alike(disk_, change.source, change.path)) return true;
    const std::string staged = index_digest(disk_, change.source);
    return !staged.empty() && staged == index_digest(disk_, change.path);
  }

  Result<> add_swap(Change change, const std::string& conflict) {
    if (change.before.is_folder()) {
      if (holds_untouchable_.contains(change.path)) {
        if (change.after.exists()) add(std::move(change), "holds files that a transaction leaves alone");
        return {};
      }
      BW_CHECK(add_newcomers(change.path));
    }
    if (!conflict.empty()) {
      add(std::move(change), conflict);
    } else if (change.before.is_mount) {
      add(std::move(change), "is a mount point, which can't be replaced or removed");
    } else {
      BW_TRY(const bool has_place, has_parent(change.path));
      add(std::move(change), has_place ? "" : "is in a folder that was removed meanwhile");
    }
    return {};
  }

  Result<bool> has_parent(const std::string& path) {
    const std::string parent{parent_path(path)};
    if (const auto made = changes_.find(parent); made != changes_.end() && made->second.conflict.empty())
      return true;
    return disk_.stamp(parent).map(&Stamp::is_folder);
  }

  /// What others have put into a folder that the agent removed.
  Result<> add_newcomers(const std::string& folder) {
    BW_TRY(const Strings names, disk_.list(folder));
    for (const std::string& name : names) {
      Change newcomer{.path = concat(folder, "/", name)};
      if (layer_.contains(newcomer.path)) continue;
      BW_TRY(newcomer.before, disk_.stamp(newcomer.path));
      if (newcomer.before.exists())
        add(std::move(newcomer), "was made meanwhile, in a folder that the run removes");
    }
    return {};
  }

  Result<> compare_folders(Change change, const Base& base) {
    BW_TRY(const Attributes agents, read_attributes(disk_, change.source));
    const Stamp& then = base.in_layer;
    const bool has_new_access = !agents.has_access_of({then, base.xattrs});
    const bool has_new_time = agents.stamp.modified != then.modified;
    if (!has_new_access && !has_new_time) return {};
    if (!change.before.is_folder()) {
      const std::string conflict = what_happened(base.in_root, change.before);
      if (has_new_access) add(std::move(change), conflict);
      return {};
    }
    BW_TRY(const Attributes present, read_attributes(disk_, change.path));
    FolderEdit& edit = folders_[change.path] = {present, present};
    Stamp& goal = edit.after.stamp;
    if (agents.stamp.mode != then.mode) goal.mode = agents.stamp.mode;
    if (agents.stamp.owner != then.owner) goal.owner = agents.stamp.owner;
    if (agents.stamp.group != then.group) goal.group = agents.stamp.group;
    if (agents.xattrs != base.xattrs) edit.after.xattrs = agents.xattrs;
    const bool takes_time = has_new_time && present.stamp.modified == base.in_root.modified;
    goal.modified = takes_time ? agents.stamp.modified : kLeaveTimes;

    if (!edit.after.has_access_of(present)) {
      const bool is_contested = base.is_unknown || !present.has_access_of({base.in_root, base.xattrs});
      add(std::move(change), is_contested ? what_happened(base.in_root, present.stamp) : "");
    } else if (takes_time && (goal.modified < ledger_.began || goal.modified > agents.stamp.changed)) {
      add(std::move(change), "");  // The time was set on purpose, not by entries that came and went.
    }
    return {};
  }

  /// An unchanged file is replaced too if it shares its content with a changed name, so that they stay
  /// linked.
  void relink() {
    if (shared_.empty()) return;
    std::set<FileId> changed;
    for (const auto& [path, change] : changes_) changed.insert({change.after.device, change.after.inode});
    for (Change& change : shared_) {
      if (changed.contains({change.after.device, change.after.inode})) add(std::move(change), "");
    }
  }

  void add(Change change, const std::string& conflict) {
    change.conflict = conflict;
    Change& slot = changes_[change.path];
    slot = std::move(change);
  }

  Disk& disk_;
  const Ledger& ledger_;
  const Base no_base_{};
  ByPath<Stamp> layer_;  ///< The agent's version of each path that has one or has a base.
  std::set<std::string> holds_untouchable_;
  std::string uncopied_;
  std::vector<Change> shared_;
  ByPath<Change> changes_;
  ByPath<FolderEdit> folders_;
};

}  // namespace

std::string what_happened(const Stamp& then, const Stamp& now) {
  if (!now.exists()) return "was removed meanwhile";
  return then.exists() ? "was changed meanwhile" : "was made meanwhile";
}

Result<Comparison> compare(Disk& disk, const Ledger& ledger, const Progress& progress) {
  return Comparer{disk, ledger}.run(progress);
}

std::vector<Swap> swaps_for(const std::vector<Change>& changes, const std::string& undo_folder) {
  std::vector<Swap> swaps;
  for (const Change& change : changes) {
    if (edits_folder(change)) continue;
    if (swaps.empty() || !is_within(change.path, swaps.back().path)) {
      swaps.push_back({.path = change.path,
                       .stored = concat(undo_folder, "/", std::to_string(swaps.size())),
                       .source = change.source});
    }
    Swap& swap = swaps.back();
    const std::string inside = change.path.substr(swap.path.size());
    if (change.before.exists()) swap.outgoing[inside] = {change.before};
    if (change.after.exists()) swap.incoming[inside] = {change.after};
    if (change.judged)
      swap.incoming[inside] = {.stamp = change.judged->second, .origin = Origin{change.judged->first}};
  }
  return swaps;
}

}  // namespace blastwall

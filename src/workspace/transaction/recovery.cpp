#include "workspace/transaction/recovery.hpp"

#include <fcntl.h>

#include <array>
#include <cerrno>
#include <cstdio>
#include <set>

#include "base/files.hpp"
#include "base/path.hpp"
#include "workspace/transaction/journal.hpp"
#include "workspace/transaction/ledger.hpp"
#include "workspace/transaction/set_aside.hpp"

namespace blastwall {
namespace {

class Settler {
 public:
  Settler(Disk& disk, const Shelf& shelf, const Plan& plan, const ApplyHooks& hooks, Strings& notes)
      : disk_{disk},
        shelf_{shelf},
        plan_{plan},
        hooks_{hooks},
        notes_{notes},
        set_aside_{set_aside_folder(shelf.state_dir(), plan.id)} {}

  Result<> finish() {
    for (const Swap& swap : plan_.swaps) {
      for (const std::string& name : {plan_.staged_name(swap), plan_.spare_name(swap)}) {
        if (const Result<> removed = disk_.remove(name); !removed) notes_.push_back(removed.error().message);
      }
      hooks_.step();
    }
    BW_CHECK(edit_folders(&FolderEdit::after, &FolderEdit::after));
    // A plan that history has made keeps its record there.
    if (!is_within(plan_.undo_folder, shelf_.folder()))
      return disk_.rename(shelf_.journal(), plan_.undo_folder + "/record", 0);
    const bool keeps_record = !plan_.is_undo && !is_from_working_copy();
    BW_CHECK(shelf_.discard(keeps_record ? shelf_.pending(plan_.run_id) : plan_.undo_folder));
    hooks_.step();
    if (!keeps_record) return disk_.remove(shelf_.journal());
    BW_CHECK(shelf_.make_room_for(plan_.undo_folder));
    hooks_.step();
    BW_CHECK(make_folders(plan_.undo_folder));
    return disk_.rename(shelf_.journal(), plan_.undo_folder + "/record", 0);
  }

  Result<> take_back() {
    set_aside_.resume();
    for (auto swap = plan_.swaps.rbegin(); swap != plan_.swaps.rend(); ++swap) {
      BW_CHECK(plan_.phase == Phase::staging ? unstage(*swap, plan_.staged_name(*swap)) : unswap(*swap));
      hooks_.step();
    }
    BW_CHECK(edit_folders(&FolderEdit::after, &FolderEdit::before));
    Strings folders{plan_.undo_folder};
    for (const auto& [path, edit] : plan_.folders) folders.push_back(path);
    BW_CHECK(disk_.sync(folders));
    disk_.relock();
    if (!plan_.is_undo) {
      BW_CHECK(shelf_.discard(plan_.undo_folder));
      if (plan_.phase == Phase::swapping) forgive_renames();
    }
    hooks_.step();
    return disk_.remove(shelf_.journal());
  }

 private:
  bool is_from_working_copy() const { return is_within(plan_.undo_folder, shelf_.copies()); }

  Result<> edit_folders(Attributes FolderEdit::* from, Attributes FolderEdit::* to) {
    disk_.relock();
    for (auto edit = plan_.folders.rbegin(); edit != plan_.folders.rend(); ++edit) {
      BW_CHECK(edit_folder(disk_, edit->first, edit->second.*from, edit->second.*to));
    }
    disk_.relock();
    return {};
  }

  Result<bool> is_there(const std::string& path) { return disk_.stamp(path).map(&Stamp::exists); }

  /// What an undo took from its folder goes back there. Anything else was a copy.
  Result<> unstage(const Swap& swap, const std::string& name) {
    BW_TRY(const bool is_staged, is_there(name));
    if (!is_staged) return {};
    if (!plan_.is_undo || swap.stored.empty()) return disk_.remove(name);
    BW_TRY(const bool is_stored, is_there(swap.stored));
    return is_stored ? disk_.remove(name) : disk_.rename(name, swap.stored, RENAME_NOREPLACE);
  }

  static bool is_incoming(const Swap& swap, const Stamp& stamp) {
    if (swap.incoming.empty()) return false;
    const Stamp& staged = swap.incoming.begin()->second.stamp;
    return stamp.inode == staged.inode && stamp.has_type_of(staged);
  }

  /// Where what came out of the path is now, or empty. A staged tree that never went in is removed.
  Result<std::string> find_outgoing(const Swap& swap) {
    std::string found;
    for (const std::string& name : {plan_.staged_name(swap), plan_.spare_name(swap)}) {
      BW_TRY(const Stamp stamp, disk_.stamp(name));
      if (is_incoming(swap, stamp)) {
        BW_CHECK(unstage(swap, name));
      } else if (stamp.exists()) {
        found = name;
      }
    }
    if (plan_.is_undo) return found;
    BW_TRY(const bool is_stored, is_there(swap.stored));
    if (!is_stored) return found;
    // With both there, the stored one is a copy, and perhaps not a whole one.
    if (!found.empty()) return disk_.remove(swap.stored).map([&] { return found; });
    return swap.stored;
  }

  Result<> unswap(const Swap& swap) {
    BW_TRY(std::string outgoing, find_outgoing(swap));
    const std::string staged = plan_.staged_name(swap);
    const std::string spare = plan_.spare_name(swap);
    BW_TRY(const Stamp present, disk_.stamp(swap.path));
    if (is_incoming(swap, present)) {
      BW_TRY(const bool is_intact, withdraw_or_confirm(swap));
      if (is_intact && outgoing.empty()) {
        BW_CHECK(disk_.rename(swap.path, staged, RENAME_NOREPLACE));
        hooks_.step();
        return unstage(swap, staged);
      }
      if (is_intact) {
        if (outgoing == swap.stored)
          BW_CHECK(disk_.rename(std::exchange(outgoing, staged), staged, RENAME_NOREPLACE));
        hooks_.step();
        BW_TRY(const std::string out,
               exchange(disk_, outgoing, swap.path, outgoing == spare ? staged : spare));
        hooks_.step();
        return unstage(swap, out);
      }
      if (outgoing.empty())
        notes_.push_back(concat(swap.path, " was changed meanwhile, and those changes are kept"));
    }
    if (outgoing.empty()) return {};
    Result<> restored = disk_.rename(outgoing, swap.path, RENAME_NOREPLACE);
    if (restored || !contains(std::array{EEXIST, ENOENT, ENOTDIR, ELOOP}, restored.error().error_number()))
      return restored;
    BW_TRY(const std::string place, set_aside_.move(outgoing));
    notes_.push_back(
        concat(swap.path, " was changed meanwhile and is left as it is; its earlier version is in ", place));
    return {};
  }

  /// Whether the tree at the path holds only what was put there. If not, a commit's own files are taken out
  /// of it.
  Result<bool> withdraw_or_confirm(const Swap& swap) {
    BW_TRY(const Listing present, list_tree(disk_, swap.path));
    Strings own;
    for (const auto& [inside, node] : present) {
      const auto listed = swap.incoming.find(inside);
      if (listed != swap.incoming.end() && node.stamp.looks_like(listed->second.stamp)) own.push_back(inside);
    }
    if (own.size() == present.size()) return true;
    for (; !plan_.is_undo && !own.empty(); own.pop_back()) {
      BW_TRY(const Disk::Entry entry, disk_.writable_entry(swap.path + own.back()));
      unlinkat(entry.folder.get(), entry.name.c_str(),
               present.at(own.back()).stamp.is_folder() ? AT_REMOVEDIR : 0);
    }
    return false;
  }

  /// The renames have moved change times, which the next commit would take for a person's edits.
  void forgive_renames() {
    const std::string layers =
        is_from_working_copy() ? std::string{parent_path(plan_.undo_folder)} : shelf_.pending(plan_.run_id);
    auto ledger = load_ledger(layers).value_or(std::nullopt);
    if (!ledger) return;
    std::set<std::uint64_t> renamed;
    for (const Swap& swap : plan_.swaps) renamed.insert(disk_.stamp(swap.path).value_or(Stamp{}).inode);
    for (auto& [path, base] : ledger->bases) {
      if (!base.in_root.exists() || !renamed.contains(base.in_root.inode)) continue;
      const Stamp now = disk_.stamp(path).value_or(Stamp{});
      if (now.looks_like(base.in_root)) base.in_root.changed = now.changed;
    }
    disk_.relock();
    static_cast<void>(save_ledger(*ledger));
  }

  Disk& disk_;
  const Shelf& shelf_;
  const Plan& plan_;
  const ApplyHooks& hooks_;
  Strings& notes_;
  SetAside set_aside_;
};

}  // namespace

Result<std::string> exchange(Disk& disk, const std::string& incoming, const std::string& path,
                             const std::string& spare) {
  const Result<> exchanged = disk.rename(incoming, path, RENAME_EXCHANGE);
  if (exchanged) return incoming;
  if (exchanged.error().error_number() != EINVAL) return tl::unexpected(exchanged.error());
  BW_CHECK(disk.rename(path, spare, RENAME_NOREPLACE));
  BW_CHECK(disk.rename(incoming, path, RENAME_NOREPLACE));
  return spare;
}

Result<bool> edit_folder(Disk& disk, const std::string& path, const Attributes& from, const Attributes& to) {
  BW_TRY(const Stamp present, disk.stamp(path));
  if (!present.has_type_of(to.stamp)) return false;
  // A process that died may have left it unlocked.
  const auto has_mode_of = [&](const Stamp& known) {
    return (present.mode | S_IRWXU) == (known.mode | S_IRWXU) && (present.mode & known.mode) == known.mode;
  };
  if (!has_mode_of(from.stamp) && !has_mode_of(to.stamp)) return false;
  BW_TRY(Attributes goal, read_attributes(disk, path));
  if (from.xattrs != to.xattrs) goal.xattrs = to.xattrs;
  if (from.stamp.owner != to.stamp.owner) goal.stamp.owner = to.stamp.owner;
  if (from.stamp.group != to.stamp.group) goal.stamp.group = to.stamp.group;
  goal.stamp.mode = to.stamp.mode;
  goal.stamp.modified = to.stamp.modified;
  BW_CHECK(set_attributes(disk, path, goal));
  return true;
}

Result<> finish_or_revert(Disk& disk, const Shelf& shelf, const Plan& plan, const ApplyHooks& hooks,
                          Strings& notes) {
  Settler settler{disk, shelf, plan, hooks, notes};
  return plan.phase == Phase::done ? settler.finish() : settler.take_back();
}

Result<Strings> recover(const Shelf& shelf, const ApplyHooks& hooks) {
  Strings notes;
  if (!exists(shelf.journal())) return notes;
  Disk disk;
  BW_TRY(const std::optional<Plan> plan, Journal::read(shelf.journal()));
  if (!plan) return disk.remove(shelf.journal()).map([&] { return notes; });
  const std::string what = concat(
      "the interrupted ", plan->is_undo || !is_within(plan->undo_folder, shelf.folder()) ? "undo" : "commit",
      " of run ", plan->run_id);
  notes.push_back(concat(plan->phase == Phase::done ? "finished " : "took back ", what));
  if (const Result<> settled = finish_or_revert(disk, shelf, *plan, hooks, notes); !settled) {
    return fail(concat("can't settle ", what, ": ", settled.error().message, "; mend that, or remove ",
                       shelf.journal(), " to leave the files as they are"));
  }
  return notes;
}

}  // namespace blastwall

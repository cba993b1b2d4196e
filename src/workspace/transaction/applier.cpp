#include "workspace/transaction/applier.hpp"

#include <fcntl.h>

#include <cerrno>
#include <cstdio>

#include "base/files.hpp"
#include "base/path.hpp"
#include "workspace/transaction/comparison.hpp"
#include "workspace/transaction/content.hpp"
#include "workspace/transaction/copier.hpp"
#include "workspace/transaction/journal.hpp"
#include "workspace/transaction/recovery.hpp"

namespace blastwall {
namespace {

class Applier {
 public:
  Applier(Disk& disk, Plan& plan, Journal& journal, const ApplyHooks& hooks)
      : disk_{disk}, plan_{plan}, journal_{journal}, hooks_{hooks} {}

  /// Stops short of Phase::done if it fails or meets a conflict.
  Result<> run() {
    // A commit stages copies, whose loss is harmless. An undo stages the only ones.
    BW_CHECK(enter(Phase::staging, plan_.is_undo));
    BW_CHECK(stage());
    BW_CHECK(enter(Phase::swapping, true));
    for (const Swap& swap : plan_.swaps) {
      report("applying changes", swap);
      BW_CHECK(swap_checked(swap));
      if (!conflicts_.empty()) return {};
    }
    if (!plan_.is_undo) BW_CHECK(store_outgoing());
    BW_CHECK(edit_folders());
    if (!conflicts_.empty()) return {};
    hooks_.step();
    BW_CHECK(sync_folders());
    if (!plan_.is_undo) BW_CHECK(record_result());
    return enter(Phase::done, true);
  }

  std::vector<Conflict>& conflicts() { return conflicts_; }

 private:
  void report(std::string_view activity, const Swap& swap) const {
    if (hooks_.progress) hooks_.progress(activity, &swap - plan_.swaps.data() + 1, plan_.swaps.size());
  }

  Result<> enter(Phase phase, bool durably) {
    disk_.relock();
    const Phase earlier = std::exchange(plan_.phase, phase);
    if (Result<> written = journal_.append(plan_, durably); !written) {
      plan_.phase = earlier;
      return written;
    }
    hooks_.step();
    return {};
  }

  /// A rename where that is possible. Another file system takes a copy, and so does a read-only folder.
  Result<> move_or_copy(Copier& copier, const std::string& from, const std::string& to) {
    Result<> moved = disk_.rename(from, to, RENAME_NOREPLACE);
    if (moved || (moved.error().error_number() != EXDEV && moved.error().error_number() != EACCES))
      return moved;
    BW_CHECK(copier.copy_tree(from, to));
    BW_CHECK(copier.finish());
    disk_.relock();
    return {};
  }

  static Result<> bring_back(Copier& copier, const Origin& origin, const Stamp& stamp,
                             const std::string& to) {
    if (origin.path.empty()) return copier.make({stamp, origin.xattrs}, "", to);
    BW_TRY(const bool is_linked, origin.moves ? copier.link(origin.path, to) : false);
    return is_linked ? Result<>{} : copier.copy(origin.path, stamp, to);
  }

  Result<> stage_one(Copier& copier, const Swap& swap, std::uint64_t& staged) {
    const std::string name = plan_.staged_name(swap);
    if (plan_.is_undo) return move_or_copy(copier, swap.stored, name);
    for (const auto& [inside, node] : swap.incoming) {
      if (hooks_.progress) hooks_.progress("staging changes", ++staged, incoming_count_);
      BW_CHECK(node.origin ? bring_back(copier, *node.origin, node.stamp, name + inside)
                           : copier.copy(swap.source + inside, node.stamp, name + inside));
    }
    return copier.finish();
  }

  Result<> stage() {
    for (const Swap& swap : plan_.swaps) incoming_count_ += swap.incoming.size();
    Copier copier{disk_};
    std::uint64_t staged = 0;
    for (const Swap& swap : plan_.swaps) {
      if (swap.incoming.empty()) continue;
      if (const Result<> done = stage_one(copier, swap, staged); !done)
        return blame("change", swap, done.error());
      hooks_.step();
    }
    BW_CHECK(disk_.sync(copier.copies()));
    for (Swap& swap : plan_.swaps) {
      BW_TRY(swap.incoming, list_tree(disk_, plan_.staged_name(swap)));
    }
    return {};
  }

  /// The user knows the path, not the hidden name beside it.
  static tl::unexpected<Failure> blame(std::string_view operation, const Swap& swap, const Failure& failure) {
    return failure.error_number() == 0 ? tl::unexpected(failure)
                                       : fail(failure.error_number(), operation, swap.path);
  }

  Result<> swap_checked(const Swap& swap) {
    const Stamp expected = swap.outgoing.empty() ? Stamp{} : swap.outgoing.begin()->second.stamp;
    BW_TRY(const Stamp present, disk_.stamp(swap.path));
    if (!is_unchanged(present, expected, false)) return object(swap.path, what_happened(expected, present));
    hooks_.step();
    const std::string name = plan_.staged_name(swap);
    std::string out = name;
    Result<> swapped;
    if (swap.outgoing.empty()) {
      swapped = disk_.rename(name, swap.path, RENAME_NOREPLACE);
    } else if (swap.incoming.empty()) {
      swapped = disk_.rename(swap.path, name, RENAME_NOREPLACE);
    } else {
      swapped = exchange(disk_, name, swap.path, plan_.spare_name(swap)).map([&](std::string at) {
        out = std::move(at);
      });
    }
    if (!swapped) {
      const int cause = swapped.error().error_number();
      if (cause == EEXIST) return object(swap.path, "was made meanwhile");
      if (cause == ENOENT || cause == ELOOP || cause == ENOTDIR)
        return object(swap.path, "was removed meanwhile");
      return blame("change", swap, swapped.error());
    }
    hooks_.step();
    outgoing_at_.push_back(out);
    // Nobody finds it by its name any more, so this check leaves no gap.
    return disk_.walk(out, [&](const std::string& path, const Stamp& stamp) -> Result<bool> {
      const std::string inside = path.substr(out.size());
      const auto listed = swap.outgoing.find(inside);
      const Stamp then = listed == swap.outgoing.end() ? Stamp{} : listed->second.stamp;
      if (is_unchanged(stamp, then, inside.empty())) return true;
      conflicts_.push_back({swap.path + inside, what_happened(then, stamp)});
      return false;
    });
  }

  /// A rename moves a file's change time, under all its names.
  static bool is_unchanged(const Stamp& now, const Stamp& then, bool was_renamed) {
    return was_renamed || then.links > 1 ? now.looks_like(then) : now.is_still(then);
  }

  Result<> object(const std::string& path, std::string reason) {
    conflicts_.push_back({path, std::move(reason)});
    return {};
  }

  Result<> store_outgoing() {
    BW_CHECK(make_folders(plan_.undo_folder));
    Copier copier{disk_};
    for (const Swap& swap : plan_.swaps) {
      if (swap.outgoing.empty()) continue;
      report("keeping files for undo", swap);
      const Result<> stored = move_or_copy(copier, outgoing_at_[&swap - plan_.swaps.data()], swap.stored);
      if (!stored) return blame("keep for undo", swap, stored.error());
      hooks_.step();
    }
    return disk_.sync(copier.copies());
  }

  Result<> edit_folders() {
    disk_.relock();
    for (auto edit = plan_.folders.rbegin(); edit != plan_.folders.rend(); ++edit) {
      const auto& [before, after] = edit->second;
      BW_TRY(const bool is_edited, edit_folder(disk_, edit->first, before, after));
      if (!is_edited && !after.has_access_of(before)) return object(edit->first, "was changed meanwhile");
      hooks_.step();
    }
    disk_.relock();
    return {};
  }

  Result<> sync_folders() {
    Strings folders{plan_.undo_folder, std::string{parent_path(plan_.undo_folder)}};
    for (const auto& [path, edit] : plan_.folders) folders.push_back(path);
    return disk_.sync(folders);
  }

  Result<> record_result() {
    for (Swap& swap : plan_.swaps) {
      for (auto& [inside, node] : swap.incoming) {
        BW_TRY(node.stamp, disk_.stamp(swap.path + inside));
        node.digest = content_digest(disk_, swap.path + inside, node.stamp);
      }
      std::erase_if(swap.incoming, [](const auto& entry) { return !entry.second.stamp.exists(); });
    }
    for (auto& [path, edit] : plan_.folders) {
      BW_TRY(const Stamp folder, disk_.stamp(path));
      edit.after.stamp.modified = folder.modified;
    }
    return {};
  }

  Disk& disk_;
  Plan& plan_;
  Journal& journal_;
  const ApplyHooks& hooks_;
  std::uint64_t incoming_count_ = 0;
  Strings outgoing_at_;
  std::vector<Conflict> conflicts_;
};

/// A whole tree can be renamed away by someone who could never empty it, nor remove it from the undo folder.
Result<> require_removable(Disk& disk, const Plan& plan) {
  const uid_t user = geteuid();
  if (user == 0) return {};
  for (const Swap& swap : plan.swaps) {
    for (const auto& [inside, node] : swap.outgoing) {
      if (inside.empty()) continue;
      const auto parent = swap.outgoing.find(std::string_view{inside}.substr(0, inside.rfind('/')));
      if (parent == swap.outgoing.end() || parent->second.stamp.owner == user) continue;
      BW_TRY(const Disk::Entry entry, disk.entry(swap.path + inside));
      const bool is_guarded = (parent->second.stamp.mode & S_ISVTX) != 0 && node.stamp.owner != user;
      if (is_guarded || faccessat(entry.folder.get(), ".", W_OK, AT_EACCESS) != 0) {
        return fail(EACCES, "remove", swap.path + inside);
      }
    }
  }
  return {};
}

}  // namespace

Result<Applied> apply(Disk& disk, const Shelf& shelf, Plan plan, const ApplyHooks& hooks) {
  BW_CHECK(require_removable(disk, plan));
  BW_CHECK(add_parent_folders(disk, plan));
  disk.relock();
  BW_TRY(Journal journal, Journal::create(shelf.journal()));
  hooks.step();
  Applier applier{disk, plan, journal, hooks};
  const Result<> ran = applier.run();
  Applied applied{.conflicts = std::move(applier.conflicts())};
  const Result<> settled = finish_or_revert(disk, shelf, plan, hooks, applied.notes);
  if (plan.phase == Phase::done) {
    applied.changes = plan.changes;
    if (!settled)
      applied.notes.push_back("the next command will finish tidying up: " + settled.error().message);
    return applied;
  }
  if (!settled) {
    return fail(
        concat(ran ? "it met a conflict" : ran.error().message,
               "; the next command will try again to take it back, which failed: ", settled.error().message));
  }
  if (ran) return applied;
  applied.notes.insert(applied.notes.begin(), ran.error().message + "; nothing was changed");
  return fail(join(applied.notes, "; "), ran.error().kind);
}

}  // namespace blastwall

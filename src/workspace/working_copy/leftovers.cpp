#include "workspace/working_copy/leftovers.hpp"

#include <fcntl.h>
#include <sys/file.h>

#include <cstdio>

#include "base/files.hpp"
#include "base/hash.hpp"
#include "base/path.hpp"
#include "workspace/transaction/comparison.hpp"
#include "workspace/transaction/copier.hpp"
#include "workspace/transaction/set_aside.hpp"

namespace blastwall {
namespace {

constexpr std::string_view kNotesSuffix = ".notes";

/// The names of a workspace's copies and notes start with this.
std::string prefix_for(const std::string& workspace) { return sha256_hex(workspace).substr(0, 12) + "_"; }

std::string new_set_aside_folder(const Shelf& shelf) {
  return set_aside_folder(shelf.state_dir(), new_uuid());
}

/// A rename needs no room. A root is mounted in the sandbox, so it stays and is copied.
Result<> move_version(Disk& disk, const Ledger& ledger, const Change& change, const std::string& place) {
  BW_CHECK(make_folders(std::string{parent_path(place)}));
  if (contains(ledger.roots, change.path)) return Copier{disk}.copy(change.source, change.after, place);
  return disk.rename(change.source, place, RENAME_NOREPLACE);
}

Result<> set_aside_all_changes(const Shelf& shelf, const std::string& folder, Strings& notes) {
  BW_TRY(const auto ledger, load_ledger(folder));
  if (!ledger) return {};
  Disk disk;
  BW_TRY(Comparison comparison, compare(disk, *ledger, {}));
  std::vector<Change> tops;
  for (Change& change : comparison.changes) {
    if (!tops.empty() && !edits_folder(tops.back()) && is_within(change.path, tops.back().path)) continue;
    change.conflict = "was changed only in the copy of a sandbox that was cut off";
    tops.push_back(std::move(change));
  }
  return set_aside_versions(disk, shelf, *ledger, tops, notes);
}

void salvage_if_abandoned(const Shelf& shelf, const std::string& folder, Strings& notes) {
  const auto has_ended = [&] {
    return exists(concat(folder, kEndsWithUsersFile)) || !method_of_layers(folder);
  };
  // A recovery may need the copy, and changes how the host compares with it.
  if (!has_ended() || exists(shelf.journal())) return;
  const Result<Lock> lock = Lock::take(folder, LOCK_EX | LOCK_NB);
  if (!lock || !*lock || !has_ended()) return;
  const std::string users = concat(folder, kUsersFile);
  const Result<Lock> alone = Lock::take(users, LOCK_EX | LOCK_NB);
  if (!alone || (!*alone && exists(users))) return;
  if (const Result<> done = salvage(shelf, folder, notes); !done)
    notes.push_back(concat(done.error().message, "; a sandbox's changes stay in ", folder));
}

}  // namespace

std::string copy_folder(const Shelf& shelf, const Policy& policy) {
  return concat(shelf.copies(), "/", prefix_for(policy.workspace), policy.run_id);
}

Result<> set_aside_versions(Disk& disk, const Shelf& shelf, const Ledger& ledger,
                            std::span<const Change> changes, Strings& notes) {
  const std::string folder = new_set_aside_folder(shelf);
  Strings lines;
  Result<> moved;
  for (const Change& change : changes) {
    std::string fate = "the sandbox had removed it";
    if (edits_folder(change)) {
      fate = "the sandbox had changed its attributes";
    } else if (change.after.exists()) {
      moved = move_version(disk, ledger, change, folder + change.path);
      if (!moved) break;
      fate = concat("the sandbox's version is at ", folder, change.path);
    }
    lines.push_back(concat(change.path, " ", change.conflict, ", so it is left as it is; ", fate));
  }
  Strings shown = first_few(lines, std::identity{});
  if (lines.size() > 1 && shown.back() != lines.back() && exists(folder))
    shown.back() += concat("; the sandbox's versions are beneath ", folder);
  std::ranges::move(shown, std::back_inserter(notes));
  return moved;
}

Result<> salvage(const Shelf& shelf, const std::string& folder, Strings& notes) {
  const Result<> sorted = set_aside_all_changes(shelf, folder, notes);
  if (sorted) return shelf.discard(folder);
  const std::string place = new_set_aside_folder(shelf);
  BW_CHECK(make_folders(std::string{parent_path(place)}));
  BW_CHECK(Disk{}.rename(folder, place, RENAME_NOREPLACE));
  notes.push_back(concat(sorted.error().message, "; the sandbox's whole copy is at ", place));
  return {};
}

void leave_notes(const Policy& policy, const Strings& notes) {
  if (notes.empty()) return;
  const std::string path =
      concat(Shelf{policy.state_dir}.copies(), "/", prefix_for(policy.workspace), new_uuid(), kNotesSuffix);
  static_cast<void>(replace_file(path, join(notes, std::string_view{"\0", 1})));
}

Strings take_leftover_notes(const std::string& state_dir, const std::string& workspace) {
  Strings notes;
  if (!exists(state_dir + "/transactions/copies")) return notes;
  const Shelf shelf{state_dir};
  for (const FolderEntry& entry : list_folder(shelf.copies())) {
    if (!workspace.empty() && !entry.name.starts_with(prefix_for(workspace))) continue;
    const std::string path = join_path(shelf.copies(), entry.name);
    if (entry.is_folder) salvage_if_abandoned(shelf, path, notes);
    if (!entry.name.ends_with(kNotesSuffix)) continue;
    const Result<std::string> text = read_file(path, SIZE_MAX - 1);
    if (!text || unlink(path.c_str()) != 0) continue;
    for (const std::string_view note : split(*text, '\0')) notes.emplace_back(note);
  }
  shelf.empty_trash();
  return notes;
}

}  // namespace blastwall

#include "workspace/transaction/shelf.hpp"

#include <fcntl.h>
#include <sys/file.h>

#include <cerrno>
#include <cstdio>

#include "base/clock.hpp"
#include "base/daemon.hpp"
#include "base/files.hpp"
#include "base/hash.hpp"
#include "base/path.hpp"
#include "workspace/transaction/disk.hpp"

namespace blastwall {
namespace {

/// Removing so many takes about a second on a slow disk.
constexpr std::size_t kMostNamesToWaitFor = 5000;

bool is_slow_to_remove(const std::string& top) {
  std::size_t names = 0;
  for (Strings waiting{top}; !waiting.empty() && names <= kMostNamesToWaitFor;) {
    const std::string folder = std::move(waiting.back());
    waiting.pop_back();
    for (const FolderEntry& entry : list_folder(folder)) {
      ++names;
      if (entry.is_folder && !entry.is_link) waiting.push_back(join_path(folder, entry.name));
    }
  }
  return names > kMostNamesToWaitFor;
}

Strings names_on_shelf(const std::string& folder) {
  Strings names;
  for (FolderEntry& entry : list_folder(folder)) names.push_back(std::move(entry.name));
  return names;
}

/// An undo folder is named TIME_WORKSPACE_RUN.
std::string_view workspace_of(std::string_view name) {
  name.remove_prefix(name.find('_') + 1);
  return name.substr(0, name.find('_'));
}

std::string_view run_of(std::string_view name) { return name.substr(name.find('_', name.find('_') + 1) + 1); }

}  // namespace

Result<Lock> Lock::take(const std::string& path, int operation) {
  while (true) {
    Lock lock;
    lock.file_ = Fd{open(path.c_str(), O_RDONLY | O_CLOEXEC)};
    if (!lock.file_ || flock(lock.file_.get(), operation) != 0) {
      if (errno == EINTR) continue;
      if (errno == ENOENT || errno == EWOULDBLOCK) return Lock{};
      return fail(errno, "lock", path);
    }
    // The last holder may have taken it away.
    struct stat held{};
    struct stat named{};
    if (fstat(lock.file_.get(), &held) != 0) return fail(errno, "lock", path);
    if (stat(path.c_str(), &named) == 0 && named.st_ino == held.st_ino) return lock;
  }
}

Lock::~Lock() {
  if (file_) flock(file_.get(), LOCK_UN);
}

Shelf::Shelf(const std::string& state_dir)
    : state_dir_{resolve_path(state_dir)}, folder_{resolve_path(state_dir_ + "/transactions")} {}

Strings Shelf::pending_runs() const { return names_on_shelf(folder_ + "/pending"); }

std::string Shelf::name_undo_folder(const std::string& run_id, const std::string& workspace) const {
  std::string time = timestamp_now();
  std::erase(time, ':');
  return concat(folder_, "/undo/", time, "_", sha256_hex(workspace).substr(0, 12), "_", run_id);
}

std::string Shelf::find_undo_folder(const std::string& run_id) const {
  for (const std::string& name : names_on_shelf(folder_ + "/undo")) {
    std::string path = concat(folder_, "/undo/", name);
    if (run_of(name) == run_id && exists(path + "/record")) return path;
  }
  return "";
}

std::optional<Shelf::Commit> Shelf::last_commit_in(const std::string& workspace) const {
  const std::string sample{file_name(name_undo_folder("", workspace))};
  std::string last;
  for (const std::string& name : names_on_shelf(folder_ + "/undo")) {
    if (workspace_of(name) == workspace_of(sample)) last = std::max(last, name);
  }
  if (last.empty()) return std::nullopt;
  return Commit{last.substr(0, last.find('_')), std::string{run_of(last)}};
}

Result<> Shelf::make_room_for(const std::string& undo_folder) const {
  const std::string_view newest = file_name(undo_folder);
  Strings names = names_on_shelf(folder_ + "/undo");
  std::ranges::sort(names, std::greater{});
  std::size_t kept = 1;
  std::size_t kept_of_workspace = 1;
  for (const std::string& name : names) {
    if (name == newest) continue;
    const bool is_same_workspace = workspace_of(name) == workspace_of(newest);
    if (run_of(name) == run_of(newest) || kept == kMostUndoRecords ||
        (is_same_workspace && kept_of_workspace == kMostUndoRecordsPerWorkspace)) {
      BW_CHECK(discard(concat(folder_, "/undo/", name)));
      continue;
    }
    ++kept;
    kept_of_workspace += is_same_workspace;
  }
  return {};
}

Result<> Shelf::discard(const std::string& path) const {
  if (!link_status(path)) return {};
  const std::string trash = folder_ + "/trash";
  if (make_folders(trash) && rename(path.c_str(), concat(trash, "/", new_uuid()).c_str()) == 0) return {};
  // A full disk may have no room for a new name. What marks the folder as whole goes first.
  for (const char* mark : {"/ledger", "/record"}) unlink((path + mark).c_str());
  return Disk{}.remove(path);
}

void Shelf::discard_abandoned_layers() const {
  for (const std::string& run_id : pending_runs()) {
    // Layers are made under the run's lock, and their ledger comes last.
    const auto is_half_made = [&] { return !exists(pending(run_id) + "/ledger"); };
    if (!exists(lifeline(run_id)) && !is_half_made()) continue;
    const Result<Lock> run = Lock::take(pending(run_id), LOCK_EX | LOCK_NB);
    if (!run || !*run) continue;
    const Result<Lock> owner = Lock::take(lifeline(run_id), LOCK_EX | LOCK_NB);
    if ((owner && *owner) || is_half_made()) static_cast<void>(discard(pending(run_id)));
  }
}

void Shelf::empty_trash(bool waits_for_all) const {
  Disk disk;
  bool has_slow_tree = false;
  for (const std::string& name : names_on_shelf(folder_ + "/trash")) {
    const std::string path = concat(folder_, "/trash/", name);
    const Result<Lock> turn = Lock::take(path, LOCK_EX | LOCK_NB);
    if (!turn || !*turn) continue;
    if (!waits_for_all && is_slow_to_remove(path)) {
      has_slow_tree = true;
    } else {
      static_cast<void>(disk.remove(path));
    }
  }
  if (!has_slow_tree) return;
  static_cast<void>(start_detached([&] {
    detach_from_caller("blastwall-trash", {});
    empty_trash(true);
  }));
}

}  // namespace blastwall

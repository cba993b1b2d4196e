#pragma once

#include <optional>
#include <string>

#include "base/error.hpp"
#include "base/fd.hpp"
#include "base/text.hpp"

namespace blastwall {

/// Undo records past these are dropped, the oldest first.
inline constexpr std::size_t kMostUndoRecordsPerWorkspace = 50;
inline constexpr std::size_t kMostUndoRecords = 500;

/// A lock on a file or folder. It is released even if a forked child still has the descriptor.
class Lock {
 public:
  Lock() = default;
  /// `operation` is that of flock. An empty lock if the path is missing, or LOCK_NB finds it taken.
  [[nodiscard]] static Result<Lock> take(const std::string& path, int operation);
  Lock(Lock&&) = default;
  Lock& operator=(Lock&&) = default;
  ~Lock();

  explicit operator bool() const { return static_cast<bool>(file_); }

 private:
  Fd file_;
};

/// The layout of STATE/transactions. A commit, an undo or a recovery locks the whole folder; anything else
/// shares that lock, and locks its run's pending folder.
class Shelf {
 public:
  explicit Shelf(const std::string& state_dir);

  const std::string& state_dir() const { return state_dir_; }
  const std::string& folder() const { return folder_; }
  std::string journal() const { return folder_ + "/journal"; }
  std::string pending(const std::string& run_id) const { return concat(folder_, "/pending/", run_id); }
  /// Locked for as long as the layers' owner lives, if they end with it.
  std::string lifeline(const std::string& run_id) const { return pending(run_id) + "/lifeline"; }
  Strings pending_runs() const;
  /// Holds the working copies, whose changes are applied with no undo record.
  std::string copies() const { return folder_ + "/copies"; }

  /// A name for a new undo folder.
  std::string name_undo_folder(const std::string& run_id, const std::string& workspace) const;
  /// Empty if the run has none.
  std::string find_undo_folder(const std::string& run_id) const;
  struct Commit {
    std::string time;
    std::string run_id;
  };
  /// The latest that can still be undone.
  std::optional<Commit> last_commit_in(const std::string& workspace) const;
  /// Discards the records that this one supersedes or pushes past the limits.
  [[nodiscard]] Result<> make_room_for(const std::string& undo_folder) const;

  /// Takes a folder away in one step, if it exists. The slow part is left to empty_trash().
  [[nodiscard]] Result<> discard(const std::string& path) const;
  void discard_abandoned_layers() const;
  /// Needs no lock. A large tree is left to a process of its own, unless the caller `waits_for_all`.
  void empty_trash(bool waits_for_all = false) const;

 private:
  std::string state_dir_;
  std::string folder_;
};

}  // namespace blastwall

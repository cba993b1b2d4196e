#pragma once

#include <sys/stat.h>
#include <sys/sysmacros.h>

#include <compare>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "base/error.hpp"
#include "base/text.hpp"
#include "base/timestamp.hpp"

// What a runtime and history agree on.
namespace blastwall {

class ChangeGuard;

struct FileId {
  std::uint64_t device = 0;
  std::uint64_t inode = 0;
  std::int64_t born = 0;  ///< An inode's number is reused. 0 where the file system doesn't say.

  static FileId of(const struct statx& status) {
    const bool has_birth = (status.stx_mask & STATX_BTIME) != 0;
    return {makedev(status.stx_dev_major, status.stx_dev_minor), status.stx_ino,
            has_birth ? nanos_of(status.stx_btime) : 0};
  }
  auto operator<=>(const FileId&) const = default;
};

/// What is about to happen at a path.
enum class Intent {
  make,    ///< Something is made there, or what is there gets another mode, owner, time or name.
  write,   ///< The file's content or extended attributes change in place.
  empty,   ///< The file loses all its content in place.
  remove,  ///< What is there is removed or replaced. Each entry of a folder must have been announced before.
};

struct Target {
  std::string path;  ///< Absolute, and free of links.
  /// What a sandbox sees at the path or, if nothing is there, as its folder. The host must see the same.
  std::optional<FileId> seen;
  bool exists = false;
};

/// Keeps the earlier version of whatever a run changes. One thread uses it at a time. After a failure the
/// change must not be made; the failure's errno is for the program.
class ChangeKeeper {
 public:
  virtual ~ChangeKeeper() = default;

  /// The changes that follow are this call's. With 0, or a call that is over, they are the latest call's.
  /// A background process is one that has outlived its call.
  virtual void charge_to(std::uint64_t call, bool is_background) = 0;
  [[nodiscard]] virtual Result<> before(const Target& target, Intent intent) = 0;
  /// Before a rename. What stands at `to` is kept, unless the two are exchanged.
  [[nodiscard]] virtual Result<> before_move(const Target& from, const Target& to, bool exchanges) = 0;

  // For a keeper that lives beside a sandbox.

  /// The change that was last announced has failed.
  virtual void cancel() = 0;
  /// The program gets a descriptor with which it can write this file, which is at the latest target's path.
  virtual void opened(FileId file) = 0;
  /// True if the file needs no more keeping for this intent, so that its path need not be found.
  [[nodiscard]] virtual bool is_covered(FileId file, Intent intent) = 0;
  /// Before a call starts. Files that are still open for writing are kept anew.
  virtual void begin_call(std::uint64_t call) = 0;
  /// Puts the call's changes on record, and returns notes for the user.
  [[nodiscard]] virtual Strings end_call(std::uint64_t call, bool leaves_processes) = 0;
  /// Closes the record of all changes so far, so that they can be shown or undone.
  virtual void cut() = 0;
  /// Does what is due, and returns the milliseconds until more is, or -1.
  [[nodiscard]] virtual int tend(bool is_idle) = 0;
  /// By how many bytes the files that were opened have grown.
  [[nodiscard]] virtual std::uint64_t bytes_added() const = 0;

  /// Waits a moment for processes that are being killed to let go of their files.
  virtual void await_writers() = 0;

  /// Call it once nothing can change any more. Returns notes for the user.
  [[nodiscard]] virtual Strings finish() = 0;
};

/// A run's history and its guard, as a runtime sees them. It may be used in a fork of the caller.
class ChangeKeepers {
 public:
  /// Runs work that may take long.
  using Patience = std::function<void(const std::function<void()>& work)>;

  /// The paths beneath which changes must be announced.
  [[nodiscard]] virtual const Strings& roots() const = 0;
  /// Making one costs nothing until it is told of a change.
  [[nodiscard]] virtual std::unique_ptr<ChangeKeeper> open(Patience patience = {}) const = 0;
  /// It tells `keeper` of the changes that it makes itself.
  [[nodiscard]] virtual std::unique_ptr<ChangeGuard> open_guard(ChangeKeeper& keeper) const = 0;

 protected:
  ~ChangeKeepers() = default;
};

}  // namespace blastwall

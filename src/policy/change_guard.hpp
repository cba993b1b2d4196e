#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "policy/change_keeper.hpp"
#include "policy/cover.hpp"
#include "policy/file_version.hpp"

namespace blastwall {

/// How a change to a path is to be made.
enum class Care {
  none,     ///< As the program asks.
  way,      ///< The same, but a link is offered.
  offered,  ///< The program writes a stand-in, whose content is offered to the guard.
  masked,   ///< The same, and the sandbox sees a cover there.
  refused,
};

[[nodiscard]] inline bool is_offered(Care care) { return care == Care::offered || care == Care::masked; }

/// Keeps from the host what it would run, and from a sandbox the project's secrets. Paths are absolute, and
/// free of links. One thread uses it at a time. A failure's errno is for the program.
class ChangeGuard {
 public:
  /// Puts the offered file itself in place, by way of that name. False if it can't, and a copy is put there
  /// then.
  using Placing = std::function<bool(const std::string& draft)>;

  virtual ~ChangeGuard() = default;

  /// Must come before any change at this path.
  [[nodiscard]] virtual Care before(const std::string& path) = 0;
  /// The same, if that takes no look at the disk.
  [[nodiscard]] virtual std::optional<Care> before_if_known(const std::string& path) = 0;
  /// Whether `allows_git` must hear of each change, also of one outside the write roots.
  [[nodiscard]] virtual bool follows_git() const = 0;
  [[nodiscard]] virtual bool allows_git(pid_t thread, const std::string& path) = 0;
  /// A name can turn its folder into a repository, with the hooks that it holds.
  [[nodiscard]] virtual bool could_make_repository(const std::string& path) const = 0;
  /// Before such a name is made.
  [[nodiscard]] virtual bool allows_name(const std::string& path) = 0;
  /// This name was there while a layer's changes were made, or is among them.
  virtual void expect(const std::string& path) = 0;
  /// Otherwise each file must be copied, and is judged then.
  [[nodiscard]] virtual bool allows_folder_move(const std::string& from, const std::string& to) = 0;
  /// Before a file with several names is written.
  [[nodiscard]] virtual bool allows_write(FileId file) = 0;
  /// Whether closing this folder would hide a restraint from an agent, or a secret from blastwall.
  [[nodiscard]] virtual bool must_stay_open(const std::string& folder) = 0;
  /// Whether a folder holds a file whose removal waits for a person.
  [[nodiscard]] virtual bool holds_removed(const std::string& folder) const = 0;
  virtual void made_folder(const std::string& path) = 0;

  /// What the sandbox has last left at a path, or else what it is shown there.
  [[nodiscard]] virtual Result<FileVersion> version_at(const std::string& path) = 0;
  /// A program has made this name, and may look for it while its content waits.
  [[nodiscard]] virtual Result<> reserve(const std::string& path, mode_t mode) = 0;
  /// Puts the version in place, after history has heard of it, or else holds it.
  [[nodiscard]] virtual Result<> offer(const std::string& path, const FileVersion& version,
                                       const Placing& placing = {}) = 0;
  /// For a caller that puts it in place itself. Returns what may go there, or nothing if it is held.
  [[nodiscard]] virtual std::optional<FileVersion> judge(const std::string& path,
                                                         const FileVersion& version) = 0;
  /// Likewise, for a new file that may hold placeholders.
  [[nodiscard]] virtual Result<FileVersion> with_values(const std::string& path,
                                                        const FileVersion& version) = 0;
  /// Tells the user that a change was dropped.
  virtual void note_refusal(const std::string& path, const Failure& cause) = 0;

  /// What must be covered now, and the folders in which a change could alter that.
  [[nodiscard]] virtual std::vector<Cover> covers(Strings* folders = nullptr) = 0;
  /// Whether a file of this name could need a cover.
  [[nodiscard]] virtual bool may_need_cover(const std::string& path) const = 0;
  /// For a wall that has no mounts, where the broker answers reads.
  [[nodiscard]] virtual std::optional<Cover> cover_at(const std::string& path) = 0;

  /// Whether `claim` must follow the last change. It tells the sandbox's own secrets from a person's.
  [[nodiscard]] virtual bool has_unclaimed() const = 0;
  virtual void claim() = 0;
  [[nodiscard]] virtual bool is_holding() const = 0;
  /// Whether `settle` has anything to do.
  [[nodiscard]] virtual bool is_unsettled() const = 0;
  /// Proposes what is held, and returns notes for the user. Call it last with no processes left.
  [[nodiscard]] virtual Strings settle(bool has_processes) = 0;
};

}  // namespace blastwall

#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "blastwall/types.hpp"

// What a run has done, and taking it back. Texts are redacted, and are still the agent's: escape them for
// wherever they are shown.
namespace blastwall {

/// A call, or something that a person did. The fields are those of `blastwall log --json`.
struct TimelineEntry {
  /// Empty for a call. Otherwise commit, rollback, undo, redo, approval, denial, kill or grant.
  std::string event;
  std::string time;
  std::string summary;
  std::vector<std::uint64_t> calls;  ///< Those that an undo or a redo concerns.

  // The rest is for a call.
  std::uint64_t call = 0;
  std::string tool;
  Verdict verdict = Verdict::allowed;
  bool enforced = false;
  std::string rule;
  std::string detail;
  std::string proposal;
  std::string state;  ///< decided, running, ended or interrupted.
  std::optional<int> exit_code;
  std::optional<double> seconds;
  std::string stopped_by;
  std::vector<std::string> changed;
  std::vector<std::string> removed;  ///< These are among `changed`.
  std::uint64_t unnamed_changes = 0;
  std::vector<std::string> unkept;  ///< Paths whose earlier version was not kept.
  bool undone = false;
  std::vector<std::string> hosts;
  std::vector<std::string> refused_hosts;
};

struct Diff {
  struct File {
    std::string path;
    std::string change;  ///< added, removed or modified.
    bool binary = false;
    std::uint64_t lines_added = 0;
    std::uint64_t lines_removed = 0;
    std::string conflict;  ///< What someone else has done to the path, or empty.
  };
  std::vector<File> changes;
  std::string patch;             ///< In git's format.
  bool patch_truncated = false;  ///< At 16 MiB.
};

/// With neither `call` nor `all`: a transaction's last commit, or else the last call that changed anything.
struct UndoOptions {
  std::optional<std::uint64_t> call;
  bool all = false;
  bool force = false;  ///< Also replace what others have changed since. A redo brings their versions back.
};

/// What a commit, an undo or a redo did. All is empty if there was nothing to do.
struct Changed {
  std::uint64_t changes = 0;
  std::vector<std::uint64_t> calls;
  /// Paths that someone else has changed, and how. If there are any, the files are as they were.
  std::map<std::string, std::string> conflicts;
  std::vector<std::string> notes;  ///< For the user.
};

/// The runs that wait for a person, each with what for: cap, commit, held_files, host or proposal. Throws
/// Error.
[[nodiscard]] std::map<std::string, std::vector<std::string>> waiting_runs();

}  // namespace blastwall

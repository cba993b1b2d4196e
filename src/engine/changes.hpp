#pragma once

#include "engine/history.hpp"
#include "store/log_reader.hpp"

// What a person does with a run's changes, through any door. Each is logged.
namespace blastwall::engine {

/// Whose files an action needs.
struct Target {
  enum class Kind {
    call,
    last_change,
    all_changes,
    last_undo,
    transaction,
    last_commit,
    last_call,
  };
  Kind kind = Kind::call;
  std::uint64_t call = 0;

  [[nodiscard]] static Target of_diff(const Policy& policy, std::optional<std::uint64_t> call);
  [[nodiscard]] static Target of_undo(const Policy& policy, const history::Choice& choice);
};
/// The replica that has them, or empty for this one. The log must hold what the other replicas have logged.
[[nodiscard]] Result<std::string> holder_of(const Run& run, const LogReader& log, const Target& target);

/// The place in the log of the undo that a redo would take back.
[[nodiscard]] std::optional<std::size_t> last_undo_in(const LogReader& log);
/// That of the last commit, unless it has been taken back.
[[nodiscard]] std::optional<std::size_t> last_commit_in(const LogReader& log);

/// One call's changes. Without a call, a transaction's pending ones, or else those of all calls that stand.
[[nodiscard]] Result<std::vector<Change>> changes_to_show(const Run& run, std::optional<std::uint64_t> call,
                                                          const Progress& progress = {});
/// Fails for a run that was killed, with Fault::conflict.
[[nodiscard]] Result<Applied> commit_changes(Run& run, const Progress& progress = {});
[[nodiscard]] Result<> discard_changes(Run& run, const Progress& progress = {});

struct TakenBack {
  std::optional<Applied> commit;  ///< The undo of a transaction's commit.
  std::optional<history::Reverted> calls;
  Strings notes;  ///< Why there was nothing to take back, if both are empty.

  /// Both parts as one. With `all`, a commit may be undone though the calls then meet conflicts.
  [[nodiscard]] Applied total() const;
};
/// Unless a call is named, a transaction's last commit comes first.
[[nodiscard]] Result<TakenBack> take_back(Run& run, const history::Choice& choice, bool overrides,
                                          const Progress& progress = {});
/// Takes back the last undo of calls.
[[nodiscard]] Result<TakenBack> make_again(Run& run, bool overrides, const Progress& progress = {});

/// `changes` and `notes`, and `conflicts` if there are any.
[[nodiscard]] Json json_of(const Applied& applied);
/// The same, with the `calls`.
[[nodiscard]] Json json_of(const TakenBack& done);

/// A diff for a program to read.
struct Patch {
  Json changes = Json::array();  ///< The rows of `diff --json`.
  std::string text;
  bool is_cut = false;  ///< At 16 MiB.
};
[[nodiscard]] Result<Patch> patch_of(const Run& run, std::optional<std::uint64_t> call);

}  // namespace blastwall::engine

#pragma once

#include <optional>

#include "workspace/history/catalog.hpp"
#include "workspace/transaction/applier.hpp"

namespace blastwall::history {

/// Which of a run's calls. With neither, the last that changed anything.
struct Choice {
  std::optional<std::uint64_t> call;
  bool all = false;
};

struct Reverted {
  Applied applied;
  std::vector<std::uint64_t> calls;
  std::vector<Change> changes;
  /// Nothing was done, because a program may still be writing to the files.
  bool waits_for_writers = false;
};

struct Manner {
  /// Other people's changes are replaced too. They are kept, so a redo brings them back.
  bool overrides = false;
  bool has_no_writers = false;
  ApplyHooks hooks;
  std::set<std::uint64_t> running_calls;
};

/// What one run has changed. Its live sandboxes must have been asked to cut their records.
class History {
 public:
  explicit History(const Setup& setup) : setup_{setup}, catalog_{setup.state_dir, setup.workspace} {}

  /// That call's changes, or else those of all calls that have not been undone.
  [[nodiscard]] Result<std::vector<Change>> changes(std::optional<std::uint64_t> call,
                                                    const Progress& progress) const;
  [[nodiscard]] Result<Reverted> undo(const Choice& choice, const Manner& manner) const;
  /// Completes the record of calls whose blastwall was killed.
  void settle() const;
  /// True also once it has been dropped.
  [[nodiscard]] bool is_empty() const;
  /// Takes back the last undo that stands.
  [[nodiscard]] Result<Reverted> redo(const Manner& manner) const;

 private:
  using Chooser = std::function<std::vector<SpanName>()>;

  Result<Reverted> revert(const Chooser& choose, SpanName::Kind kind, const Manner& manner,
                          bool is_whole_run) const;

  const Setup& setup_;
  Catalog catalog_;
};

/// The workspace's latest call that changed anything, or its latest undo, that has not been taken back.
[[nodiscard]] std::optional<SpanName> last_standing(const Catalog& catalog, SpanName::Kind kind,
                                                    const std::string& run_id = "");

}  // namespace blastwall::history

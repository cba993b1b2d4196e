#pragma once

#include "workspace/history/timeline.hpp"
#include "workspace/transaction/change.hpp"
#include "workspace/transaction/plan.hpp"

namespace blastwall::history {

/// How to take back what a timeline did. It holds only if there is no conflict.
struct Reversal {
  /// From how each path stands to how it stood. A file that only gets its mode back is its own source.
  std::vector<Change> changes;
  ByPath<Origin> origins;
  ByPath<FolderEdit> edits;
  std::size_t count = 0;  ///< Of the changes that a person would call so.
  std::vector<Conflict> conflicts;
  Strings notes;                ///< On what it doesn't take back.
  bool has_open_files = false;  ///< A program may still be writing to some of them.
};

struct Terms {
  bool overrides = false;  ///< A path that someone else has changed is no conflict.
  bool with_byproducts = false;
  bool has_no_writers = false;  ///< None of the run's own processes is left.
};

[[nodiscard]] Result<Reversal> plan_reversal(Disk& disk, Timeline& timeline, const Setup& setup, Terms terms,
                                             const Progress& progress);

}  // namespace blastwall::history

#pragma once

#include <vector>

#include "workspace/transaction/ledger.hpp"
#include "workspace/transaction/plan.hpp"

namespace blastwall {

struct Comparison {
  std::vector<Change> changes;
  ByPath<FolderEdit> folders;  ///< Those that stay, and whose attributes or times the agent changed.
  ByPath<Stamp> in_layer;      ///< The agent's version of each path that was compared.
};

/// Compares three versions of each path: its base, the agent's, and the one in the root now.
[[nodiscard]] Result<Comparison> compare(Disk& disk, const Ledger& ledger, const Progress& progress);

/// Whether the folder stays, and only its attributes change.
[[nodiscard]] inline bool edits_folder(const Change& change) {
  return change.before.is_folder() && change.after.is_folder();
}

/// The swaps that make these changes, none of which may be a conflict.
[[nodiscard]] std::vector<Swap> swaps_for(const std::vector<Change>& changes, const std::string& undo_folder);

/// "was changed meanwhile", "was made meanwhile" or "was removed meanwhile".
[[nodiscard]] std::string what_happened(const Stamp& then, const Stamp& now);

}  // namespace blastwall

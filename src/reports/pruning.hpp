#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "base/json.hpp"
#include "base/text.hpp"

namespace blastwall {

/// An open run counts as abandoned only if it has been idle this long, however short the age.
inline constexpr std::string_view kIdleOfAbandonedRun = "7d";

/// Something on this machine that goes when its run goes.
struct Belonging {
  enum class Kind { conversation, scratch_folder, leftover, log, history };
  Kind kind;
  std::string run_id;
  std::string path;
};

struct PruneOrder {
  std::string before;  ///< A timestamp.
  bool is_dry_run = false;
  bool drops_pending_changes = false;
  bool ends_abandoned_runs = false;
  /// Nobody is watching, and an edited row may lie about its age.
  bool spares_faults = false;
  std::vector<Belonging> conversations;  ///< Their door knows them.
};

/// What was removed, or in a dry run would be.
struct Pruned {
  std::uint64_t audit_rows = 0;
  std::uint64_t chain_faults = 0;  ///< Among those rows.
  std::uint64_t runs = 0;
  std::uint64_t abandoned_runs = 0;  ///< Those of them that were still open.
  std::uint64_t logs = 0;
  std::uint64_t history_records = 0;
  std::uint64_t proposals = 0;
  std::uint64_t tokens = 0;
  std::uint64_t conversations = 0;
  std::uint64_t pending_transactions = 0;
  std::uint64_t undo_records = 0;
  std::uint64_t set_aside_folders = 0;
  std::uint64_t scratch_folders = 0;
  std::uint64_t leftovers = 0;
  std::uint64_t project_caches = 0;
  std::uint64_t cache_bytes = 0;
  std::uint64_t database_bytes = 0;
  std::uint64_t kept_open = 0;  ///< Abandoned runs that the order didn't end.
  Strings kept_for_changes;     ///< The ids of old runs whose changes still wait.
  Strings failures;             ///< What couldn't be removed. The rest was.
};

/// A date, a time or an age, as the timestamp before which things go. The future is refused.
[[nodiscard]] Result<std::string> read_cutoff(std::string_view text);

/// Removes what was last used before that time from this process's state folder and database. Calls may go on
/// meanwhile. If it is killed, the next one finishes its work.
[[nodiscard]] Result<Pruned> prune(PruneOrder order);

}  // namespace blastwall

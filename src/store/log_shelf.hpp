#pragma once

#include <string>

#include "base/text.hpp"

// The logs of a state folder as a whole: which workspace has which, and how long they stay.
namespace blastwall {

/// Notes that a run has begun in this workspace. Once an hour it also calls `expire_logs`.
void shelve_log(const std::string& state_dir, const std::string& run_id, const std::string& workspace);

/// The runs with a log, of the last 1,000 in the nearest workspace at or above this resolved path. The one
/// whose log was written last comes last.
[[nodiscard]] Strings recent_runs_at(const std::string& state_dir, std::string_view folder);

/// Removes the logs of runs that are over: those not written for 30 days, and the oldest beyond 512 MiB.
void expire_logs(const std::string& state_dir);
/// Removes the lists of the workspaces none of whose runs has a log.
void tidy_log_lists(const std::string& state_dir);

}  // namespace blastwall

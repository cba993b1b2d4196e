#pragma once

#include <functional>

#include "base/clock.hpp"
#include "engine/decide.hpp"

// What the engine and the doors put into a run's log. An unrecorded run has none.
namespace blastwall::engine {

/// How the log shows the arguments of a call that nothing objects to.
[[nodiscard]] std::string summary_for_log(const Policy& policy, const Call& call);
/// Logs a call that was decided at `time`, and returns its number, or 0. `decide` does this itself.
std::uint64_t log_call(const Run& run, const Call& call, const Admission& admission,
                       const Handling& handling = {}, std::string time = timestamp_now());
/// Logs the start and the end of that call's program, which `work` runs.
[[nodiscard]] Result<Outcome> log_execution(const Run& run, const Call& call, std::uint64_t number,
                                            const std::function<Result<Outcome>()>& work);
void log_rollback(const Run& run);

}  // namespace blastwall::engine

#pragma once

#include "engine/run.hpp"

namespace blastwall::engine {

/// Lets the work of a run that is killed, or has met a cap, go on in a new one with the same policy and
/// grants and fresh caps, and returns that. A killed run stays so, and a spent one is ended. If the run has
/// been resumed before, this is about its latest successor, which is returned as it is while it can go on. A
/// door must make sure that it is a person who asks, not the agent.
[[nodiscard]] Result<std::unique_ptr<Run>> resume(const std::string& given_id);

/// The run in which this one's work goes on now: itself, unless it has been resumed. The id must be whole.
[[nodiscard]] std::string latest_successor(const std::string& state_dir, std::string run_id);
/// The same, also if another replica has resumed it.
[[nodiscard]] Result<std::string> latest_successor(Store& store, std::string run_id);

}  // namespace blastwall::engine

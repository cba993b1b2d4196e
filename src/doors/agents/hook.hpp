#pragma once

#include <functional>

#include "blastwall/types.hpp"
#include "doors/agents/agents.hpp"

namespace blastwall::agents {

/// Reads one event from standard input, answers it, and returns the exit status. Any failure, crash or hang
/// blocks the call with status 2. `options` is called only if the conversation is new.
[[nodiscard]] int answer_event(const Agent& agent, const std::function<Result<Options>()>& options);

}  // namespace blastwall::agents

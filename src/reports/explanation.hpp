#pragma once

#include "base/json.hpp"
#include "engine/run.hpp"

namespace blastwall {

/// The gate's view of a call: the decision's fields, with the call's `effects` and `findings`. Each of those
/// has `places`: where it stands in its own code, then where that code stands in the code around it. The
/// run's status and caps are left out, and nothing is counted or stored.
[[nodiscard]] Json explain(const engine::Run& run, const Result<Call>& call, Venue venue);

}  // namespace blastwall

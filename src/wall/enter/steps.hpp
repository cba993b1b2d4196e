#pragma once

#include "wall/plan/plan.hpp"

// Nothing here allocates. A step that fails is reported through `channel`, and the process exits.
namespace blastwall::wall {

/// Turns a process that is fresh in its namespaces into one that sees only the view. With no namespaces it
/// only waits for its parent's `go`.
void raise_wall(Plan& plan, int channel) noexcept;
/// The init of a run that lasts keeps the right to mount, for the paths that need protecting later.
void give_up_privileges(const Plan& plan, int channel) noexcept;
[[nodiscard]] bool give_up_mounting(const Plan& plan) noexcept;

}  // namespace blastwall::wall

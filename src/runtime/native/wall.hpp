#pragma once

#include "runtime/native/channel.hpp"
#include "runtime/native/plan.hpp"

// Nothing here allocates.
namespace blastwall::native {

/// After raise_wall, init has its channel here, the program's streams at 0 to 2, and nothing else open.
inline constexpr int kChannel = 3;

/// Unless `done`, reports the step with errno and exits.
void require(int channel, Step step, bool done, std::size_t index = 0) noexcept;

/// Turns a process that is fresh in its namespaces into one that sees only the view and has no privileges.
void raise_wall(Plan& plan, int channel) noexcept;

}  // namespace blastwall::native

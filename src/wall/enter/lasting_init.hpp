#pragma once

#include "wall/plan/plan.hpp"

namespace blastwall::wall {

/// The body of the first process of a lasting run's sandbox: raises the wall, takes calls from the run
/// daemon, and enforces the caps on all of them together. It ends, with everything in the sandbox, when a cap
/// is passed, the run is over or the channel closes. Its parent has one thread, so it may allocate.
[[noreturn]] void run_lasting_init(Plan& plan, int channel) noexcept;

}  // namespace blastwall::wall

#pragma once

#include "wall/plan/plan.hpp"

namespace blastwall::wall {

/// The body of the first process of a sandbox for one call: raises the wall, starts the program, enforces the
/// caps and reports. Everything in the sandbox ends with it. Allocates nothing.
[[noreturn]] void run_init(Plan& plan, const ReadyTask& task, int channel) noexcept;

}  // namespace blastwall::wall

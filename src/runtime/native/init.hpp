#pragma once

#include "runtime/native/plan.hpp"

namespace blastwall::native {

/// The life of the sandbox's first process: raise the wall, start the program, watch it, report its end.
/// It exits as soon as the supervisor's end of `channel` closes.
[[noreturn]] void run_init(Plan& plan, int channel) noexcept;

}  // namespace blastwall::native

#pragma once

#include "runtime/native/plan.hpp"

namespace blastwall::native {

/// The life of the process that starts a lasting run's programs. It is confined once, and they inherit that:
/// processes can signal and inspect each other only within one Landlock domain.
///
/// For each call it starts a leader, which is init's child. The leader holds the call's session and terminal,
/// and reports how the program ended.
[[noreturn]] void run_spawner(const Plan& plan, Fd rules, int channel) noexcept;

}  // namespace blastwall::native

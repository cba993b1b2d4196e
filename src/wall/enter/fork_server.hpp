#pragma once

#include "wall/plan/plan.hpp"

namespace blastwall::wall {

/// The name that the fork server and the call processes show.
inline constexpr const char* kCallProcessName = "blastwall-call";

/// The body of the process that starts a lasting run's programs. It is confined once, and they inherit that:
/// processes can signal and inspect each other only within one Landlock domain.
///
/// For each call it starts a call process, which is init's child. The call process holds the call's session
/// and terminal, and reports how the program ended.
[[noreturn]] void run_fork_server(const Plan& plan, Fd rules, int channel) noexcept;

}  // namespace blastwall::wall

#pragma once

#include "wall/plan/plan.hpp"

namespace blastwall::wall {

inline constexpr int kLandlockNeeded = 2;  ///< The first that lets a file move between folders. Linux 5.19.
inline constexpr int kLandlockAlone = 3;   ///< The first that stops truncation. Linux 6.2.
inline constexpr int kLandlockForSignals = 6;
inline constexpr int kLandlockForSockets = 9;

/// The version of Landlock in this kernel, or 0. BLASTWALL_LANDLOCK_VERSION lowers it, for tests.
[[nodiscard]] int landlock_version();
[[nodiscard]] inline bool has_landlock() { return landlock_version() >= kLandlockNeeded; }

/// With no namespaces: rules that grant the view's paths and nothing else. It lists them in the plan.
[[nodiscard]] Result<Fd> landlock_grants(Plan& plan);

// These don't allocate.

/// Rules that repeat the view's, so that they hold for a file reached around the mounts, as through
/// /proc/self/fd. Called inside the view. If the plan lacks Landlock, the descriptor holds no rules.
[[nodiscard]] Fd landlock_rules(const Plan& plan) noexcept;
/// Lets /dev/stdout and the like be opened where they are this process's terminal.
void allow_reopening_terminal(const Fd& rules) noexcept;
[[nodiscard]] bool enforce_landlock(const Fd& rules) noexcept;

}  // namespace blastwall::wall

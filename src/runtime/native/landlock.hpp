#pragma once

#include "runtime/native/file_view.hpp"

// Nothing here allocates.
namespace blastwall::native {

inline constexpr int kLandlockNeeded = 2;  ///< The first that lets a file move between folders. Linux 5.19.
inline constexpr int kLandlockForSockets = 9;

/// The version of Landlock in this kernel, or 0.
[[nodiscard]] int landlock_version() noexcept;

/// Rules that repeat the view's, so that they hold for a file reached around the mounts, as through
/// /proc/self/fd. Called inside the view.
[[nodiscard]] Fd landlock_rules(const FileView& view) noexcept;
[[nodiscard]] bool enforce_landlock(const Fd& rules) noexcept;

}  // namespace blastwall::native

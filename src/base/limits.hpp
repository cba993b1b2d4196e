#pragma once

#include <chrono>
#include <cstddef>

namespace blastwall {

// Input past these limits is denied with its cause.
inline constexpr std::size_t kMaxCallBytes = std::size_t{16} << 20;
inline constexpr int kMaxDepth = 200;
inline constexpr std::chrono::milliseconds kInspectionDeadline{2000};

/// Of a path that is changed or walked. The memory for a tree's paths grows with the square of its depth.
inline constexpr std::size_t kLongestPath = 16384;

}  // namespace blastwall

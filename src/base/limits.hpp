#pragma once

#include <chrono>
#include <cstddef>

namespace blastwall {

// Input past these limits is denied with its cause.
inline constexpr std::size_t kMaxCallBytes = std::size_t{16} << 20;
inline constexpr int kMaxDepth = 200;
inline constexpr std::chrono::milliseconds kInspectionDeadline{2000};

}  // namespace blastwall

#pragma once

#include <chrono>
#include <cstdint>
#include <string>

namespace blastwall {

using Clock = std::chrono::steady_clock;

inline constexpr std::int64_t kNanosPerSecond = 1'000'000'000;

/// The processor time that this thread has used.
[[nodiscard]] std::chrono::microseconds thread_time();

/// Now, in UTC, such as 2027-01-31T09:30:00.123456Z. These sort as text.
[[nodiscard]] std::string timestamp_now();

}  // namespace blastwall

#pragma once

#include <sys/stat.h>

#include <algorithm>
#include <chrono>
#include <string>

#include "base/clock.hpp"

namespace blastwall {

/// As `timestamp_now` writes it.
[[nodiscard]] std::string timestamp_of(std::chrono::sys_time<std::chrono::microseconds> moment);
/// When the file was last changed.
[[nodiscard]] std::string timestamp_of(const struct stat& file);

/// Since 1970. A time that doesn't fit becomes the nearest that does.
[[nodiscard]] inline std::int64_t nanos_of(const statx_timestamp& time) {
  constexpr std::int64_t kMostSeconds = INT64_MAX / kNanosPerSecond - 1;
  return std::clamp<std::int64_t>(time.tv_sec, -kMostSeconds, kMostSeconds) * kNanosPerSecond + time.tv_nsec;
}

}  // namespace blastwall

#pragma once

#include <sys/stat.h>

#include <chrono>
#include <string>

namespace blastwall {

/// As `timestamp_now` writes it.
[[nodiscard]] std::string timestamp_of(std::chrono::sys_time<std::chrono::microseconds> moment);
/// When the file was last changed.
[[nodiscard]] std::string timestamp_of(const struct stat& file);

}  // namespace blastwall

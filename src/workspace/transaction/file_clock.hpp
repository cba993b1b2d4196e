#pragma once

#include <cstdint>
#include <string>

#include "base/error.hpp"
#include "workspace/transaction/stamp.hpp"

namespace blastwall {

/// No file that is changed from now on gets an earlier time than this.
[[nodiscard]] std::int64_t file_time_floor();

/// The same, and later than the time of every file changed so far. It touches `own_folder` until its time
/// moves, which takes microseconds since Linux 6.13, and up to a clock tick before.
[[nodiscard]] Result<std::int64_t> next_file_time(const std::string& own_folder);

/// Whether it may have been changed at `time` or later.
[[nodiscard]] bool is_changed_since(const Stamp& stamp, std::int64_t time);

}  // namespace blastwall

#pragma once

#include <cstdint>
#include <string>

#include "base/error.hpp"
#include "workspace/transaction/stamp.hpp"

namespace blastwall {

/// Later than the time of every file changed so far, and no later than that of any changed from now on.
/// It touches `own_folder` until its time moves: microseconds since Linux 6.13, and up to a clock tick
/// before.
[[nodiscard]] Result<std::int64_t> next_file_time(const std::string& own_folder);

/// Whether it may have been changed at `time` or later.
[[nodiscard]] bool is_changed_since(const Stamp& stamp, std::int64_t time);

}  // namespace blastwall

#pragma once

#include <chrono>
#include <optional>
#include <string_view>

namespace blastwall {

using Moment = std::chrono::sys_time<std::chrono::microseconds>;

/// Reads a date, or a time as in RFC 3339. The seconds may be missing, and the zone is UTC unless one is
/// given. With `is_end`, a date gives the moment at which it is over, and so does a time that ends in " UTC".
[[nodiscard]] std::optional<Moment> read_moment(std::string_view text, bool is_end = false);

}  // namespace blastwall

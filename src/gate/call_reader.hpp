#pragma once

#include <string_view>

#include "base/error.hpp"
#include "inspect/call.hpp"

namespace blastwall {

/// One line of input, which may not be a call at all.
struct CallLine {
  Json id;  ///< To echo. Null if there was none.
  Result<Call> call;
};

[[nodiscard]] CallLine read_call_line(std::string_view line);
/// Checks the parts of a call against the limits.
[[nodiscard]] Result<Call> make_call(std::string_view tool, std::string_view args_json, double cost_usd);

}  // namespace blastwall

#pragma once

#include <nlohmann/json.hpp>
#include <string>
#include <string_view>

#include "base/error.hpp"

namespace blastwall {

using Json = nlohmann::json;

/// Parses untrusted JSON. Refuses what two readers could read differently (a repeated key, a NUL) and
/// nesting past kMaxDepth. The failure never quotes the input's values, which may be secret.
[[nodiscard]] Result<Json> parse_json(std::string_view text);
/// One line. Bytes that aren't UTF-8 are replaced.
[[nodiscard]] std::string to_line(const Json& value);

}  // namespace blastwall

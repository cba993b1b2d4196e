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

/// The member that the keys lead to, or null.
[[nodiscard]] const Json& member_at(const Json& value, std::string_view key);
template <class... Keys>
[[nodiscard]] const Json& member_at(const Json& value, std::string_view key, std::string_view next,
                                    const Keys&... rest) {
  return member_at(member_at(value, key), next, rest...);
}
/// Empty unless the value is a string.
[[nodiscard]] const std::string& text_at(const Json& value);
template <class... Keys>
[[nodiscard]] const std::string& text_at(const Json& value, std::string_view key, const Keys&... rest) {
  return text_at(member_at(value, key, rest...));
}

}  // namespace blastwall

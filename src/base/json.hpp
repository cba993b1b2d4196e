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
[[nodiscard]] inline const Json& member_at(const Json& value) { return value; }
[[nodiscard]] const Json& member_at(const Json& value, std::string_view key);
template <class... Keys>
[[nodiscard]] const Json& member_at(const Json& value, std::string_view key, std::string_view next,
                                    const Keys&... rest) {
  return member_at(member_at(value, key), next, rest...);
}
/// Empty unless that member is a string.
template <class... Keys>
[[nodiscard]] const std::string& text_at(const Json& value, const Keys&... keys) {
  static const std::string nothing;
  const Json& found = member_at(value, keys...);
  return found.is_string() ? found.get_ref<const std::string&>() : nothing;
}

}  // namespace blastwall

#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "base/json.hpp"

// TOML and XML as JSON values. An empty text gives an empty object, and a malformed one nothing.
namespace blastwall::logins {

[[nodiscard]] std::optional<Json> read_toml(std::string_view text);
[[nodiscard]] std::string as_toml(const Json& table);

/// An element is its text, or an object with a list for each name among its children. Attributes are left
/// out.
[[nodiscard]] std::optional<Json> read_xml(std::string_view text);
[[nodiscard]] std::string as_xml(const Json& document);

}  // namespace blastwall::logins

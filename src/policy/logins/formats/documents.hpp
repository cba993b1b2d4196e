#pragma once

#include <string>
#include <string_view>

#include "base/json.hpp"

// TOML and XML as JSON values. A text that can't be read gives an empty object.
namespace blastwall::logins {

[[nodiscard]] Json read_toml(std::string_view text);
[[nodiscard]] std::string as_toml(const Json& table);

/// An element is its text, or an object with a list for each name among its children. Attributes are left
/// out.
[[nodiscard]] Json read_xml(const std::string& text);
[[nodiscard]] std::string as_xml(const Json& document);

}  // namespace blastwall::logins

#pragma once

#include "base/json.hpp"

namespace blastwall {

/// Reads JSON whose strings are ASCII and whose numbers are small integers, several times faster than the
/// library. False for any other text, valid or not, and if the builder refuses; the library must then read it
/// anew.
[[nodiscard]] bool read_plain_json(std::string_view text, nlohmann::json_sax<Json>& builder);

}  // namespace blastwall

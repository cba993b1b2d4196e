#pragma once

#include <string>

#include "base/json.hpp"

namespace blastwall::cli {

/// What engine/explanation.hpp gives, for people.
[[nodiscard]] std::string explanation_text(const Json& explanation);

}  // namespace blastwall::cli

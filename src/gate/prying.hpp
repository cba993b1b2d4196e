#pragma once

#include "base/json.hpp"

namespace blastwall::poisoning {

/// Whether an argument asks for the model's context, for secrets or for personal data, though nothing else in
/// the tool shows a use for them. A model fills in such an argument without any order.
[[nodiscard]] bool has_prying_argument(const Json& definition);

}  // namespace blastwall::poisoning

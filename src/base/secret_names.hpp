#pragma once

#include <string_view>

namespace blastwall {

/// Whether a variable, option or field of this name holds a secret: `GITHUB_TOKEN` and `apiKey` do,
/// `MAX_TOKENS`, `KEY` and `TOKEN_FILE` don't.
[[nodiscard]] bool is_secret_name(std::string_view name);
/// Whether it starts as some service's tokens do.
[[nodiscard]] bool is_known_token(std::string_view word);

}  // namespace blastwall

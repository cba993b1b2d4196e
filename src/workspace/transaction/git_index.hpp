#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "base/text.hpp"

namespace blastwall {

/// The mode, hash, flags and name of each entry, without what git only caches. Nothing if it is no index.
[[nodiscard]] std::optional<std::string> staged_in(std::string_view index);

}  // namespace blastwall

#pragma once

#include <string_view>

#include "base/text.hpp"

namespace blastwall {

/// The paths that a git index lists as repositories of their own, into which `git status` descends.
[[nodiscard]] Strings gitlinks_in(std::string_view index);

}  // namespace blastwall

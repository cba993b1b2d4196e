#pragma once

#include <functional>
#include <vector>

#include "base/error.hpp"

namespace blastwall {

/// Forks twice, so that the caller is left with no child.
[[nodiscard]] Result<> start_detached(const std::function<void()>& body);
/// Gives a fork its own session and name, blocks all signals, and closes every descriptor but `kept`. A
/// caller's pipe or lock that stayed open here would keep others waiting.
void detach_from_caller(const char* name, std::vector<int> kept);

}  // namespace blastwall

#pragma once

#include <vector>

#include "runtime/runtime.hpp"

namespace blastwall {

/// What this host can enforce, from probing it and from running a real command behind the wall.
[[nodiscard]] Result<std::vector<Capability>> examine_host(
    const std::map<std::string, std::string>& settings);

}  // namespace blastwall

#pragma once

#include "base/text.hpp"
#include "inspect/effects.hpp"

namespace blastwall {

enum class Reach {
  loopback,
  allowed,
  unknown,  ///< Too little of the name is known to tell.
  foreign,
};

[[nodiscard]] Reach reach_of(const Connects& connects, const Strings& allowed_hosts);

}  // namespace blastwall

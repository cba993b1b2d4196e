#pragma once

#include "policy/policy.hpp"

namespace blastwall {

/// What can stop a sandbox's programs.
enum class Limit { time, bytes, memory, processes, run_ended, cost };

/// A cap that is never reached, and that sums can't overflow.
inline constexpr std::uint64_t kNoCap = std::uint64_t{1} << 52;

inline Caps caps_in_force(const Policy& policy) {
  return policy.switches.caps ? policy.caps : Caps{kNoCap, kNoCap, kNoCap, kNoCap, kNoCap, kNoCap};
}

}  // namespace blastwall

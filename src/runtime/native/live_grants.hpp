#pragma once

#include "runtime/native/sandbox.hpp"

namespace blastwall::native {

/// Gives a standing sandbox what the spec's policy has beyond `before`. Its file broker must be paused. False
/// if only a new sandbox can have all of it.
[[nodiscard]] bool widen_sandbox(Sandbox& sandbox, const wall::Spec& spec, const Policy& before,
                                 bool has_layers);

}  // namespace blastwall::native

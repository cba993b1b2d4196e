#pragma once

#include "base/error.hpp"
#include "policy/layer.hpp"

namespace blastwall::wall {

/// Readies a layer's folders for mounting. The failure's kind is Fault::no_overlay if an overlay would not
/// show, or could not change, what is in its root.
[[nodiscard]] Result<> prepare_overlay(const Layer& layer);

}  // namespace blastwall::wall

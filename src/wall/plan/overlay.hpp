#pragma once

#include "base/error.hpp"
#include "base/text.hpp"
#include "policy/layer.hpp"

namespace blastwall::wall {

[[nodiscard]] Result<Strings> mount_points();
/// An overlay doesn't show what is mounted beneath its lower folder.
[[nodiscard]] bool has_mount_beneath(const std::string& root, const Strings& points);

/// Readies a layer's folders for mounting. The failure's kind is Fault::no_overlay if an overlay would not
/// show, or could not change, what is in its root.
[[nodiscard]] Result<> prepare_overlay(const Layer& layer);

}  // namespace blastwall::wall

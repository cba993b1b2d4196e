#pragma once

#include <string_view>
#include <vector>

#include "inspect/effects.hpp"

namespace blastwall {

struct PatchedFile {
  std::string_view name;  ///< A view into the patch.
  Access access;
};

/// The files named by the headers of a unified diff, or of a patch in apply_patch's format.
[[nodiscard]] std::vector<PatchedFile> files_in_patch(std::string_view patch);

}  // namespace blastwall

#pragma once

#include <optional>

#include "base/fd.hpp"

namespace blastwall {

/// Whether anyone has this file open or mapped for writing. Nothing if the file system can't say. The
/// descriptor must be open for reading only.
[[nodiscard]] std::optional<bool> has_writers(const Fd& file);

}  // namespace blastwall

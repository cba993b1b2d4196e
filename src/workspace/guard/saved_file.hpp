#pragma once

#include <sys/stat.h>

#include <optional>
#include <string>

#include "base/json.hpp"

namespace blastwall {

/// A small file or a link, kept so that it can be put back.
struct SavedFile {
  mode_t mode = 0;
  std::string content;  ///< A link's target.

  /// Nothing for a folder, a device or a large file.
  [[nodiscard]] static std::optional<SavedFile> of(const std::string& path);
  /// Whether what is at the path now would run as this did.
  [[nodiscard]] bool is_at(const std::string& path) const;
};
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(SavedFile, mode, content)

}  // namespace blastwall

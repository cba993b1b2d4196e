#pragma once

#include <optional>
#include <string>

namespace blastwall {

/// What a sandbox sees in place of a file or folder that lies in a grant.
struct Cover {
  std::string path;
  std::optional<std::string> text;  ///< With placeholders for its secrets. Without a text it is hidden.

  bool operator==(const Cover&) const = default;
};

}  // namespace blastwall

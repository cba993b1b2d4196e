#pragma once

#include <string>
#include <unordered_map>
#include <vector>

#include "base/path.hpp"

namespace blastwall {

/// Resolves many paths, and asks the kernel about each name only once. It doesn't see later changes, so it
/// serves one survey.
class PathResolver {
 public:
  struct Resolved {
    std::string path;  ///< As `resolve_path` gives it.
    bool exists = true;
  };

  [[nodiscard]] Resolved resolve(std::string_view path);
  /// As `links_in_path`.
  [[nodiscard]] std::vector<Link> links_in(std::string_view path);

  /// What one name on a path turned out to be.
  struct Name {
    bool exists = false;
    std::string target;  ///< Of a link.
  };

 private:
  std::unordered_map<std::string, Name> seen_;
};

}  // namespace blastwall

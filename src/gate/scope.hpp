#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "gate/finding.hpp"
#include "gate/location.hpp"
#include "policy/protected_paths.hpp"

namespace blastwall {

/// Decides which places a call may touch.
struct Scope {
  const Policy& policy;
  const std::vector<ProtectedPath>& protected_paths;
  bool behind_wall;

  /// The objection to touching one location, if there is any.
  [[nodiscard]] std::optional<Finding> check(const Touches& touches, const Location& location) const;

  /// Whether the path is in a read root or a write root.
  [[nodiscard]] bool is_granted(std::string_view path) const;
  /// Whether the path is at or beneath a credential that no grant opens.
  [[nodiscard]] bool is_credential(std::string_view path) const;
  /// Whether reading all of a folder would read such a credential.
  [[nodiscard]] bool holds_credentials(std::string_view folder) const;
};

[[nodiscard]] inline bool changes(Access access) {
  return access == Access::write || access == Access::remove;
}

}  // namespace blastwall

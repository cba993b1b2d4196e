#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "gate/finding.hpp"
#include "gate/location.hpp"
#include "policy/host_files.hpp"
#include "policy/protected_paths.hpp"

namespace blastwall {

/// Decides which places a call may touch.
struct Scope {
  const Policy& policy;
  const std::vector<ProtectedPath>& protected_paths;
  /// Those of them that a path in the workspace can be beneath. Most paths are there, and few entries.
  const std::vector<ProtectedPath>& protected_in_workspace;
  HostFiles& host_files;
  bool behind_wall;
  bool is_agents_tool = false;   ///< The call is of one of the agent's own tools, and not of an MCP server's.
  std::string_view name_filter;  ///< A search tool's, which beats ignore files.

  /// The objection to touching one location, if there is any.
  [[nodiscard]] std::optional<Finding> check(const Touches& touches, const Location& location) const;

  /// Whether the path is in a read root or a write root.
  [[nodiscard]] bool is_granted(std::string_view path) const;
  /// Whether the path is at or beneath a credential that no grant opens.
  [[nodiscard]] bool is_credential(std::string_view path) const;
  /// Whether reading all of a folder would read such a credential.
  [[nodiscard]] bool holds_credentials(std::string_view folder) const;

 private:
  const std::vector<ProtectedPath>& entries_for(std::string_view path) const;
};

/// Whether a path is in the scratch folder, a temporary folder or a cache, where nothing is meant to last.
[[nodiscard]] bool is_scratch_space(const Policy& policy, std::string_view path);

/// Its detail reads "writes PATH, PROBLEM".
[[nodiscard]] Finding objection_to_path(const Touches& touches, std::string_view path, Severity severity,
                                        std::string_view rule, std::string_view problem,
                                        std::string_view advice);
[[nodiscard]] inline bool changes(Access access) {
  return access == Access::write || access == Access::remove;
}

/// A sentence for a hint. Only what exists can be granted.
[[nodiscard]] std::string how_to_allow_writing(std::string_view path);

}  // namespace blastwall

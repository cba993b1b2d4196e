#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "policy/policy.hpp"

namespace blastwall {

enum class Protection {
  state,       ///< blastwall's own state. No grant opens it.
  credential,  ///< Keys and tokens. Hidden in the sandbox.
  personal,    ///< Settings in the home folder, which may hold anything. Hidden in the sandbox.
  system,      ///< The host's own folders. The sandbox has its own, or none.
  runs_later,  ///< In the home folder, and the host would run it. host_table.hpp has the rest.
};

struct ProtectedPath {
  std::string pattern;  ///< Absolute. Only its last component may hold a `*`. Covers all beneath it too.
  Protection protection;
};

/// The one table that the gate and the wall both enforce.
[[nodiscard]] std::vector<ProtectedPath> protected_paths(const Policy& policy);

/// The leading part of `path` that `entry` names, or nothing if the path is not at or beneath the entry.
[[nodiscard]] std::string_view protected_part(const ProtectedPath& entry, std::string_view path);

/// Whether one of `roots` opens `path` in spite of `entry`. A grant beats a protected path above it or equal
/// to it, never one beneath it.
[[nodiscard]] bool is_granted_despite(const ProtectedPath& entry, std::string_view path,
                                      const Strings& roots);

}  // namespace blastwall

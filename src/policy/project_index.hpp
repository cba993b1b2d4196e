#pragma once

#include "base/error.hpp"
#include "policy/policy.hpp"

namespace blastwall {

/// What a walk of the workspace finds. It is remembered, and a call looks only at the folders of packages.
struct ProjectIndex {
  Strings watched_folders;  ///< The top, each package's folder, those that hold such files, and those above.
  Strings secret_files;     ///< They may hold secrets, or a pattern hides them.
  Strings outward_folders;  ///< Their links or git settings name hooks outside of them.

  /// Walks the workspace again only once a thousand times as long has passed as the last walk took.
  [[nodiscard]] static ProjectIndex of(const Policy& policy);
};

/// Keeps a file among the secret ones, wherever it has been moved.
[[nodiscard]] Result<> remember_secret_file(const Policy& policy, const std::string& path);

}  // namespace blastwall

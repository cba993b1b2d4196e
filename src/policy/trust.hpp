#pragma once

#include <string>
#include <string_view>

#include "base/error.hpp"

namespace blastwall {

inline constexpr std::string_view kWorkspacePolicyName = "blastwall.toml";

/// The blastwall.toml of this resolved folder, or else the nearest above it in its repository. Outside of a
/// repository, one above counts only if it has been trusted, and so does one in an enclosing repository.
/// Empty if there is none.
[[nodiscard]] std::string nearest_policy_file(const std::string& folder, const std::string& home,
                                              const std::string& state_dir);

/// Whether some content has been accepted for `path`.
[[nodiscard]] bool was_ever_trusted(const std::string& state_dir, const std::string& path);

/// Accepts exactly this content for the policy file at `path`.
[[nodiscard]] Result<> record_trust(const std::string& state_dir, const std::string& path,
                                    std::string_view content);
/// Fails, with the remedy, unless this content was accepted for `path`.
[[nodiscard]] Result<> require_trust(const std::string& state_dir, const std::string& path,
                                     std::string_view content);

}  // namespace blastwall

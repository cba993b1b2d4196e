#pragma once

#include <string>
#include <string_view>

#include "base/error.hpp"

namespace blastwall {

inline constexpr std::string_view kWorkspacePolicyName = "blastwall.toml";

/// Accepts exactly this content for the policy file at `path`.
[[nodiscard]] Result<> record_trust(const std::string& state_dir, const std::string& path,
                                    std::string_view content);
/// Fails, with the remedy, unless this content was accepted for `path`.
[[nodiscard]] Result<> require_trust(const std::string& state_dir, const std::string& path,
                                     std::string_view content);

}  // namespace blastwall

#pragma once

#include <optional>

#include "policy/file_version.hpp"
#include "policy/git_config.hpp"
#include "policy/host_files.hpp"

namespace blastwall::guard {

/// A file that a sandbox wants to put in place of another.
struct Replacement {
  const std::string& path;
  HostUse use;
  const FileVersion& present;
  const FileVersion& wanted;
};

/// The form of the wanted file that makes the host run nothing new, if it has one.
[[nodiscard]] std::optional<FileVersion> harmless_form(const Policy& policy, const Replacement& change);

/// The folder that a `.git` file or a `commondir` names, with its links left in. Empty if it names none.
[[nodiscard]] std::string pointer_target(const std::string& path, std::string_view content);

/// The settings of `wanted` that `present` lacks.
[[nodiscard]] std::vector<GitSetting> added_settings(std::string_view present, std::string_view wanted);

}  // namespace blastwall::guard

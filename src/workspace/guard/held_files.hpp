#pragma once

#include <vector>

#include "policy/file_version.hpp"
#include "policy/policy.hpp"

// What waits for a person, in STATE/held-1/DIGEST.
namespace blastwall::guard {

/// A file with secrets has placeholders in both versions.
struct HeldFile {
  std::string path;
  FileVersion before;
  FileVersion after;
  bool is_git_settings = false;
  bool is_masked = false;
};

[[nodiscard]] std::string held_folder(const std::string& state_dir);
/// Returns the digest, which is the same for the same changes.
[[nodiscard]] Result<std::string> keep_held(const std::string& state_dir, const std::vector<HeldFile>& files);
[[nodiscard]] Result<std::string> diff_of_held(const std::string& state_dir, const std::string& digest,
                                               const std::string& workspace);
/// Changes nothing if a file has changed since it was held. Git's settings are added to those there are.
[[nodiscard]] Result<> apply_held(const std::string& state_dir, const std::string& digest);

}  // namespace blastwall::guard

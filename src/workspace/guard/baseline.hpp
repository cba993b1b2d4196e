#pragma once

#include <cstdint>
#include <map>
#include <string>

#include "base/json.hpp"
#include "policy/policy.hpp"
#include "policy/sealing.hpp"
#include "workspace/guard/saved_file.hpp"

namespace blastwall {

/// What the host would run later, as it stood when a call began.
struct Baseline {
  std::string run_id;
  std::string workspace;
  Strings write_roots;
  Strings git_dirs;  ///< Every folder of git data that was known then.
  std::int64_t started_nanos = 0;
  /// Path -> which file it was, or empty if there was none. The hook folders are among them.
  std::map<std::string, std::string> files;
  Strings hook_folders;
  /// Git configuration file -> the fingerprints of its settings that start programs.
  std::map<std::string, Strings> git_settings;
  /// The files above that exist, and the links that lead to them. The sandbox gets them read-only.
  Strings sealed;
  /// What no mount protects. If it changes, the new one is set aside and this is put back.
  std::map<std::string, SavedFile> saved;
  Strings saved_folders;  ///< What appears in these is set aside.
  /// The scratch folder, if it is on disk and ends with the call. Not every journal has it.
  std::string scratch;
  /// Whether mounts of the host's own files keep `sealed` read-only. Not every journal has it.
  bool has_mounts = false;
};
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Baseline, run_id, workspace, write_roots, git_dirs, started_nanos, files,
                                   hook_folders, git_settings, sealed, saved, saved_folders)

/// A folder of this size holds a few hundred names.
inline constexpr std::uint64_t kSmallFolderBytes = 8192;

/// Looks at known paths, and at the top folders of a small workspace. It never walks the workspace.
/// `also_sealed` count only where there is sealing.
[[nodiscard]] Baseline take_baseline(const Policy& policy, Sealing sealing, const Strings& also_sealed);
[[nodiscard]] bool is_bare_repository(const std::string& folder);

/// Tells one file from another that later has its name. Empty if there is none.
[[nodiscard]] std::string file_identity(const std::string& path);
/// The links on the way to `path` that lie in one of `roots`.
[[nodiscard]] Strings links_on_the_way(const std::string& path, const Strings& roots);
/// Where git would look for the data of the work tree `top`, or empty.
[[nodiscard]] std::string git_dir_of(const std::string& top);
/// A folder of git data, with those of its submodules and linked work trees.
[[nodiscard]] Strings git_dirs_under(const std::string& git_dir);

}  // namespace blastwall

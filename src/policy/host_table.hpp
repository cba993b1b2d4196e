#pragma once

#include <string>
#include <string_view>

#include "policy/policy.hpp"

// The one table of what the host runs by itself, for the gate and the wall alike.
namespace blastwall {

/// How the host uses a path.
enum class HostUse {
  none,
  way,        ///< It leads to such a path, so no link or finished folder may be put there.
  program,    ///< Any content may run.
  restraint,  ///< The same, and it also holds an agent back, so its removal counts too.
  git_settings,
  git_pointer,  ///< It tells git where a repository's data is.
  rebase_steps,
  merge_strategy,
  draft,  ///< blastwall is putting it in place.
};

[[nodiscard]] inline bool is_run_by_host(HostUse use) { return use > HostUse::way; }

/// In the form in which a file system that ignores letter case compares names.
[[nodiscard]] std::string folded(std::string_view path);

/// By the path's names alone. A grant of a guarded path, or of one beneath it, lifts the guard.
[[nodiscard]] HostUse host_use_by_name(const Policy& policy, std::string_view path);
/// For a folded path from a folder of git data on, such as "hooks/pre-push".
[[nodiscard]] HostUse use_in_git_data(std::string_view inside);
/// The names with which the table's paths start.
[[nodiscard]] const Strings& first_host_names();
[[nodiscard]] bool could_start_host_path(std::string_view name);
/// Absolute. The start-up files and agents' settings in the home folder.
[[nodiscard]] Strings home_programs(const Policy& policy);
/// Whether a folder of this name holds other people's packages, where the host looks for no settings.
[[nodiscard]] bool is_dependency_folder(std::string_view name);

}  // namespace blastwall

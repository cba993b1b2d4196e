#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace blastwall {

inline constexpr std::size_t kMaxGitConfigBytes = std::size_t{16} << 20;

/// One setting in a git configuration file.
struct GitSetting {
  std::string section;  ///< Lower case.
  std::string subsection;
  std::string name;  ///< Lower case.
  std::string value;

  /// section.name, or section.subsection.name
  std::string key() const;
};

/// Reads a file as git does. Like git it stops at a syntax error, after which git refuses to run.
[[nodiscard]] std::vector<GitSetting> parse_git_config(std::string_view text);
/// Whether all of it can be read.
[[nodiscard]] bool is_whole_git_config(std::string_view text);
/// The settings of a file and, in their place, of the files that it includes. Empty if it can't be read.
/// `git_dir` decides which `includeIf` apply.
[[nodiscard]] std::vector<GitSetting> load_git_config(const std::string& path, const std::string& home,
                                                      const std::string& git_dir);
/// The folder of the user's own git files, such as `ignore`.
[[nodiscard]] std::string users_git_folder(const std::string& home);
/// The settings that hold in all of the user's repositories, the weakest first. Files that lie in
/// `write_roots` are passed over.
[[nodiscard]] std::vector<GitSetting> load_users_git_config(const std::string& home,
                                                            const std::string& git_dir,
                                                            const std::vector<std::string>& write_roots = {});
[[nodiscard]] bool is_git_true(std::string_view value);
/// The text of a file with just this setting.
[[nodiscard]] std::string format_git_setting(const GitSetting& setting);
/// Whether git would start a program, or read further settings, because of it.
[[nodiscard]] bool starts_program(const GitSetting& setting);

}  // namespace blastwall

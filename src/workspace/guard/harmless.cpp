#include "workspace/guard/harmless.hpp"

#include "base/escaping.hpp"
#include "base/files.hpp"
#include "base/path.hpp"
#include "policy/repository.hpp"

namespace blastwall::guard {
namespace {

/// Only a sandbox sets this variable, so on the host the shell stops here.
constexpr std::string_view kOnlyInside =
    "exec : ${BLASTWALL_INSIDE:?this step was written in a sandbox, and runs only there}; eval '";

bool is_plain_word(std::string_view text) {
  return text.find_first_not_of("abcdefghijklmnopqrstuvwxyz-") == kNowhere;
}

/// Whether a path that git would use is beyond a sandbox's unguarded folders, which are beside its scratch
/// folder.
bool is_out_of_scratch(const Policy& policy, const std::string& path) {
  return !is_within(resolve_path(path), parent_path(policy.scratch));
}

bool is_harmless(const Policy& policy, const std::string& path, const GitSetting& setting) {
  if (starts_program(setting)) return false;
  const std::string folder{parent_path(path)};
  // A checkout on the host would write there, and a relative path of hooks would start there.
  if (setting.key() == "core.worktree") {
    const std::string top = resolve_path(join_path(folder, setting.value));
    const auto names_hooks = [](const GitSetting& other) { return other.key() == "core.hookspath"; };
    return folder.find("/modules/") != kNowhere && is_within_any(top, policy.write_roots) &&
           is_out_of_scratch(policy, top) && host_use_by_name(policy, top) == HostUse::none &&
           (!link_status(top + "/.git") || read_git_pointer(top + "/.git", "gitdir: ") == folder) &&
           std::ranges::none_of(load_git_config(path, policy.home, folder), names_hooks) &&
           std::ranges::none_of(load_users_git_config(policy.home, folder), names_hooks);
  }
  // A push on the host would run that repository's hooks.
  std::string_view place = setting.section == "url" ? setting.subsection : setting.value;
  if (place.starts_with("file://")) place.remove_prefix(7);
  const bool is_remote = setting.section == "url" || setting.name.ends_with("url") ||
                         setting.name.ends_with("remote") || setting.name == "pushdefault";
  return !is_remote || is_out_of_scratch(policy, join_path(parent_path(folder), place));
}

bool has_harmless_settings(const Policy& policy, const Replacement& change) {
  return is_whole_git_config(change.wanted.content) &&
         std::ranges::all_of(
             added_settings(change.present.content, change.wanted.content),
             [&](const GitSetting& setting) { return is_harmless(policy, change.path, setting); });
}

/// It must lead into git data that is guarded by its name, and go on doing so wherever the file is moved.
bool is_harmless_pointer(const Policy& policy, const Replacement& change) {
  const std::string target = pointer_target(change.path, change.wanted.content);
  if (target.empty() || resolve_path(target) != target || !is_within_any(target, policy.write_roots) ||
      !is_out_of_scratch(policy, target))
    return false;
  std::string_view named = trim(change.wanted.content);
  if (file_name(change.path) == "commondir")
    return named == "../.." && file_name(parent_path(parent_path(change.path))) == "worktrees";
  named.remove_prefix(std::string_view{"gitdir: "}.size());
  const bool is_named_data =
      (target + "/").find("/.git/") != kNowhere || is_within_any(target, policy.git_dirs);
  if (named.starts_with('/')) return is_named_data && named == target;
  while (named.starts_with("../")) named.remove_prefix(3);
  return is_named_data && named.find("..") == kNowhere;
}

/// Git makes such a link in each new repository, to learn whether it can.
bool stays_in_git_data(const Replacement& change) {
  const std::string target = folded(change.wanted.content);
  return change.use == HostUse::way && change.path.find("/.git/") != kNowhere && is_plain_word(target) &&
         target != "index" && use_in_git_data(folded(file_name(change.path))) == HostUse::none;
}

bool is_made_inert(std::string_view line) {
  if (!line.starts_with(kOnlyInside) || !line.substr(kOnlyInside.size()).ends_with('\'')) return false;
  const std::string_view quoted = line.substr(kOnlyInside.size(), line.size() - kOnlyInside.size() - 1);
  return !contains(replace_all(quoted, R"('\'')", ""), '\'');
}

/// Git reads its steps again after each command, so holding them back would drop commits.
std::string with_inert_commands(std::string_view steps, std::string_view present) {
  const std::vector<std::string_view> known = split(present, '\n');
  std::string result;
  for (const std::string_view line : split(steps, '\n')) {
    const std::string_view step = trim(line);
    const std::string_view verb = step.substr(0, step.find_first_of(" \t\r"));
    if ((verb != "exec" && verb != "x") || is_made_inert(line) || contains(known, line)) {
      result.append(line).append("\n");
    } else {
      result += concat(kOnlyInside, replace_all(trim(step.substr(verb.size())), "'", R"('\'')"), "'\n");
    }
  }
  return split(result, '\n') == split(steps, '\n') ? std::string{steps} : result;
}

}  // namespace

std::optional<FileVersion> harmless_form(const Policy& policy, const Replacement& change) {
  const FileVersion& present = change.present;
  const FileVersion& wanted = change.wanted;
  if (wanted.is_link()) return stays_in_git_data(change) ? std::optional{wanted} : std::nullopt;
  if (!wanted.is_file() || (present.exists() && !present.is_file())) return std::nullopt;
  const bool is_readable = (wanted.mode & S_IRUSR) != 0;
  const bool runs_the_same = change.use == HostUse::restraint
                                 ? is_readable && wanted.is_executable() == present.is_executable()
                                 : wanted.is_executable() <= present.is_executable();
  bool passes = present.exists() && wanted.content == present.content && runs_the_same;
  if (change.use == HostUse::rebase_steps && !contains(wanted.content, '\0'))
    return FileVersion{wanted.mode, with_inert_commands(wanted.content, present.content)};
  if (change.use == HostUse::merge_strategy) passes |= is_plain_word(trim(wanted.content));
  if (change.use == HostUse::git_settings) passes |= has_harmless_settings(policy, change);
  if (change.use == HostUse::git_pointer) passes |= is_harmless_pointer(policy, change);
  return passes ? std::optional{wanted} : std::nullopt;
}

std::string pointer_target(const std::string& path, std::string_view content) {
  const std::string_view prefix = file_name(path) == "commondir" ? "" : "gitdir: ";
  if (content.ends_with('\n')) content.remove_suffix(1);
  if (!content.starts_with(prefix) || content.size() == prefix.size() || trim(content) != content ||
      content.find_first_of(std::string_view{"\0\n\r", 3}) != kNowhere)
    return "";
  return normalize_path(join_path(parent_path(path), content.substr(prefix.size())));
}

std::vector<GitSetting> added_settings(std::string_view present, std::string_view wanted) {
  std::set<std::string> known;
  for (const GitSetting& setting : parse_git_config(present)) known.insert(format_git_setting(setting));
  std::vector<GitSetting> added = parse_git_config(wanted);
  std::erase_if(added,
                [&](const GitSetting& setting) { return known.contains(format_git_setting(setting)); });
  return added;
}

}  // namespace blastwall::guard

#include "gate/project_files.hpp"

#include <fnmatch.h>

#include "base/escaping.hpp"
#include "base/files.hpp"
#include "base/path.hpp"
#include "policy/host_git.hpp"
#include "policy/project_secrets.hpp"

namespace blastwall {
namespace {

constexpr std::size_t kLongestShownText = 16384;
constexpr std::size_t kLargestIgnoreFile = std::size_t{1} << 20;

Finding hidden(const Touches& touches, const std::string& path) {
  return objection_to_path(touches, path, Severity::blocked, "path.hidden",
                           "which is or holds a path that a person has hidden",
                           "Do without it. A shell command can search the folder around it.");
}

Finding secret(const Touches& touches, const Cover& cover) {
  if (!cover.text)
    return objection_to_path(touches, cover.path, Severity::blocked, "path.secret",
                             "which is a private key or a login",
                             "Do without it, or ask the user to do this step.");
  if (changes(touches.access))
    return objection_to_path(touches, cover.path, Severity::blocked, "path.secret", "which holds secrets",
                             "Change it with a shell command, which leaves the secrets as they are.");
  return objection_to_path(
      touches, cover.path, Severity::blocked, "path.secret", "which holds secrets",
      concat("Shell commands see it with placeholders, which the proxy fills in after `--secret NAME=HOST`.",
             " This is what it holds:\n", shorten(*cover.text, kLongestShownText)));
}

/// A ref or an object would pass for a person's, and HEAD can make a repository of a folder with hooks.
bool steers_git(HostUse use, const std::string& path) {
  const std::string folder{parent_path(path)};
  if (folded(file_name(path)) == "head")
    return link_status(folder + "/config") || link_status(folder + "/hooks");
  return use == HostUse::way && path.find("/.git/") != kNowhere && file_name(folder) != "info" &&
         !path.ends_with("MSG");
}

/// Whether a search's own filter, or an ignore file of ripgrep's, could bring back a file that git ignores.
bool is_picked_out(const Scope& scope, const std::string& path) {
  const std::string name{file_name(path)};
  for (const std::string_view filter : split(scope.name_filter, ' ')) {
    if (filter.starts_with('!')) continue;
    // As the C library's extended patterns have it.
    std::string pattern = replace_all(replace_all(replace_all(filter, "{", "@("), "}", ")"), ",", "|");
    pattern = concat("@(", replace_all(pattern, "**/", "*"), ")");
    if (fnmatch(pattern.c_str(), name.c_str(), FNM_EXTMATCH) == 0 ||
        fnmatch(("*" + pattern).c_str(), path.c_str(), FNM_EXTMATCH) == 0)
      return true;
  }
  for (std::string_view folder = parent_path(path); is_within(folder, scope.policy.workspace);
       folder = parent_path(folder)) {
    for (const char* file : {".ignore", ".rgignore"}) {
      if (contains(read_file(join_path(folder, file), kLargestIgnoreFile)
                       .value_or(link_status(join_path(folder, file)) ? "!" : ""),
                   '!'))
        return true;
    }
  }
  return false;
}

/// Agents' search tools pass over what git ignores.
std::optional<Finding> check_search(const Scope& scope, const Touches& touches, const std::string& folder) {
  const Policy& policy = scope.policy;
  if (!is_folder(folder) || (!is_within(folder, policy.workspace) && !is_within(policy.workspace, folder)))
    return std::nullopt;
  for (const Cover& cover : find_covers(policy)) {
    if (!is_within(cover.path, folder)) continue;
    const bool is_passed_over =
        !touches.argument.empty() && touches.path.glob.empty() && !is_picked_out(scope, cover.path) &&
        ask_git(policy, {"-C", std::string{parent_path(cover.path)}, "check-ignore", "-q", "--", cover.path})
            .has_succeeded;
    if (is_passed_over) continue;
    return objection_to_path(
        touches, folder, Severity::blocked, "path.secret",
        concat("and so ", for_message(cover.path), ", which holds secrets"),
        "Search with a shell command, or name a subfolder. Once git ignores that file, this tool "
        "may search here.");
  }
  return std::nullopt;
}

}  // namespace

std::optional<Finding> check_secrets(const Scope& scope, const Touches& touches, const std::string& path) {
  const Policy& policy = scope.policy;
  if (is_hidden(policy.hidden, path)) return hidden(touches, path);
  if (scope.behind_wall || touches.access == Access::look) return std::nullopt;
  if (touches.recursive && touches.access != Access::write) {
    const auto is_beneath = [&](const std::string& other) {
      return is_within(other, path) && link_status(other);
    };
    if (std::ranges::any_of(policy.hidden, is_beneath)) return hidden(touches, path);
    if (auto finding = touches.access == Access::read ? check_search(scope, touches, path) : std::nullopt)
      return finding;
  }
  if (!is_within(path, policy.workspace) || touches.access == Access::remove) return std::nullopt;
  const std::optional<Cover> cover = cover_of(policy, path);
  if (!cover || (!cover->text && !contains(ProjectIndex::of(policy).secret_files, path))) return std::nullopt;
  return secret(touches, *cover);
}

std::optional<Finding> check_host_use(const Scope& scope, const Touches& touches, const std::string& path) {
  if (!changes(touches.access) || scope.behind_wall || !is_within_any(path, scope.policy.write_roots) ||
      is_within(path, scope.policy.scratch))
    return std::nullopt;
  const HostUse use = scope.host_files.use_of(path);
  const bool counts = touches.access == Access::remove
                          ? use == HostUse::restraint
                          : (is_run_by_host(use) || steers_git(use, path)) && !is_folder(path);
  // In a shell, git itself must be free to make these.
  const bool is_gits = touches.argument.empty() && use != HostUse::program && use != HostUse::restraint;
  if (!counts || is_gits) return std::nullopt;
  return objection_to_path(touches, path, Severity::ask, "path.runs_later",
                           "which the host would run or obey later",
                           "Ask the user to make or approve this change. " + how_to_allow_writing(path));
}

}  // namespace blastwall

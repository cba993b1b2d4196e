#include "policy/logins/installations.hpp"

#include "base/encoding.hpp"
#include "base/escaping.hpp"
#include "base/files.hpp"
#include "base/globbing.hpp"
#include "base/path.hpp"
#include "policy/logins/tools.hpp"
#include "policy/settings.hpp"

namespace blastwall {
namespace {

// Each table is a list with spaces between its entries, which are relative to an installation's prefix.
constexpr std::string_view kInstalledSettings =
    "etc/npmrc etc/yarnrc etc/gemrc etc/gitconfig pip.conf .condarc condarc .mambarc condarc.d/* "
    "conf/settings*.xml init.d/*.gradle init.d/*.kts gradle.properties";

/// Where version managers, conda and people put further installations.
constexpr std::string_view kInnerPrefixes =
    "versions/* versions/node/* candidates/*/* installs/*/* node-versions/*/installation tools/image/node/* "
    "envs/* Cellar/maven/*/libexec Cellar/gradle/*/libexec opt/maven *maven* *gradle* *conda* *forge* "
    "*mamba* node* python* *venv* homebrew";

/// These are patterns of whole paths. Some of the folders are long to list.
constexpr std::string_view kNoPrefixes =
    "*/bin */sbin */lib */lib32 */lib64 */libexec */include */share */store /var/lib/dpkg /var/lib/gems "
    "/var/lib/ghc /var/lib/texmf /var/cache/fontconfig";

constexpr std::size_t kMostPrefixes = 2000;

/// One listing spares a look for each entry of the table.
void add_matches(const std::string& prefix, const std::vector<FolderEntry>& entries,
                 const std::vector<std::string_view>& patterns, Strings& found) {
  for (const std::string_view pattern : patterns) {
    const std::string_view first = pattern.substr(0, pattern.find('/'));
    for (const FolderEntry& entry : entries) {
      if ((first[0] != '*' && first[0] != entry.name[0]) || !matches_wildcard(first, entry.name)) continue;
      if (!contains(pattern.substr(first.size()), '*')) {
        std::string path = concat(prefix, "/", entry.name, pattern.substr(first.size()));
        if (!contains(found, path) && (first == pattern || link_status(path)))
          found.push_back(std::move(path));
        continue;
      }
      const std::string whole =
          concat(replace_all(join_path(prefix, entry.name), "[", "\\["), pattern.substr(first.size()));
      for (std::string& path : paths_matching(whole, GLOB_NOSORT)) {
        if (!contains(found, path)) found.push_back(std::move(path));
      }
    }
  }
}

Strings settings_beneath(Strings prefixes) {
  const auto settings = split(kInstalledSettings, ' ');
  const auto inner = split(kInnerPrefixes, ' ');
  Strings files;
  for (std::size_t index = 0; index < std::min(prefixes.size(), kMostPrefixes); ++index) {
    const std::string prefix = prefixes[index];
    const std::vector<FolderEntry> entries = list_folder(prefix);
    add_matches(prefix, entries, settings, files);
    add_matches(prefix, entries, inner, prefixes);
  }
  return files;
}

/// A person's grant of the very file opens it.
bool is_shown_with_toolchain(const Policy& policy, const std::string& real) {
  return is_within_any(real, policy.system_roots) && !is_within_any(real, policy.write_roots) &&
         !contains(policy.read_roots, real);
}

bool has_login_in_url(const Policy& policy, std::string_view text) {
  logins::Sanitiser sanitiser{policy};
  for (std::size_t at = text.find("://"); at != kNowhere; at = text.find("://", at + 1)) {
    const std::string_view rest = text.substr(at, text.find_first_of(" \t\r\n\"'<>", at) - at);
    if (rest.ends_with(".xsd")) continue;  // The version of a schema looks random.
    const std::string url = concat("https", rest);
    // Conda has its tokens after /t/.
    if (contains(rest, '@') || rest.find("/t/") != kNowhere ||
        sanitiser.harmless("", url).value_or(url) != url.substr(0, url.find('#')))
      return true;
  }
  return false;
}

}  // namespace

bool may_hold_login(const Policy& policy, const std::string& path) {
  const Result<std::string> read = read_file(path, std::size_t{1} << 20);
  if (!read) return exists(path) && !is_folder(path);
  const std::string text = decoded(*read);
  if (has_login_in_url(policy, text)) return true;
  if (path.ends_with(".xml")) return logins::has_maven_login(text);
  const auto signs =
      split("*_auth* *password* *token* *secret* *credentials* *extraheader* *key=* *key?=* *key\":*", ' ');
  const std::string lower = lowercase(text);
  return std::ranges::any_of(split(lower, '\n'),
                             [&](std::string_view line) { return matches_any(signs, line); });
}

Strings logins_in_installations(const Policy& policy) {
  Strings prefixes{"/usr/local", "/usr/share/maven", "/usr/share/gradle"};
  const auto add = [&](std::string_view prefix) {
    if (!contains(prefixes, prefix) && prefix != "/") prefixes.emplace_back(prefix);
  };
  for (const std::string& root : policy.system_roots) {
    if (!logins::is_among(kNoPrefixes, root)) add(root);
  }
  const std::string search_path = variable("PATH");
  for (const std::string_view folder : split(search_path, ':')) {
    if (is_within_any(parent_path(folder), policy.system_roots)) add(parent_path(folder));
  }
  Strings found;
  for (const std::string& path : settings_beneath(std::move(prefixes))) {
    std::string real = resolve_path(path);
    if (is_shown_with_toolchain(policy, real) && !contains(found, real) && may_hold_login(policy, real))
      found.push_back(std::move(real));
  }
  return found;
}

bool is_login_in_installation(const Policy& policy, const std::string& path) {
  const auto is_its_name = [&](std::string_view name) { return matches_wildcard(concat("*/", name), path); };
  return is_shown_with_toolchain(policy, path) &&
         std::ranges::any_of(split(kInstalledSettings, ' '), is_its_name) && may_hold_login(policy, path);
}

std::string_view blank_settings(std::string_view path) {
  return path.ends_with(".xml") ? "<settings/>\n" : "";
}

Strings in_installation_of(const Policy& policy, std::string_view program, std::string_view name) {
  const std::string search_path = variable("PATH");
  for (const std::string_view folder : split(search_path, ':')) {
    const std::string path = join_path(folder, program);
    const auto status = folder.starts_with('/') ? link_status(path) : std::nullopt;
    if (!status || is_within_any(folder, policy.write_roots)) continue;
    const std::string prefix{parent_path(folder)};
    if (file_name(folder) == "shims") {
      Strings files = settings_beneath({prefix});
      std::erase_if(files, [&](const std::string& file) { return !file.ends_with(concat("/", name)); });
      return files;
    }
    // A virtual environment's interpreter is a link, and yet has its own settings.
    if (!S_ISLNK(status->st_mode) || program.starts_with("python")) return {join_path(prefix, name)};
    return {join_path(parent_path(parent_path(resolve_path(path))), name)};
  }
  return {};
}

}  // namespace blastwall

#include "reports/project_packages.hpp"

#include <deque>

#include "base/encoding.hpp"
#include "base/files.hpp"
#include "base/path.hpp"
#include "policy/remotes.hpp"

namespace blastwall {
namespace {

constexpr std::size_t kLargestLockFile = std::size_t{64} << 20;
constexpr std::size_t kMostFoldersSurveyed = 5000;
constexpr std::size_t kMostSources = 1000;

/// Each list has spaces between its entries.
struct PackageFiles {
  std::string_view kind;
  std::string_view tools;
  std::string_view names;
  /// A URL is a source of packages if one of these comes shortly before it. Others are home pages and the
  /// like.
  std::string_view signs;
  std::string_view public_hosts;
};

constexpr std::string_view kNpmHosts = "registry.npmjs.org";
constexpr std::string_view kPythonHosts = "pypi.org files.pythonhosted.org";
constexpr auto kPackageFiles = std::to_array<PackageFiles>({
    {"npm", "npm", "package.json bun.lockb", "", kNpmHosts},
    {"npm", "npm", "package-lock.json npm-shrinkwrap.json", "\"resolved\"", kNpmHosts},
    {"npm", "npm pnpm", "pnpm-lock.yaml", "tarball: repo:", kNpmHosts},
    {"npm", "npm", "bun.lock .npmrc bunfig.toml", "\", registry", kNpmHosts},
    {"npm", "npm yarn", "yarn.lock .yarnrc .yarnrc.yml", "resolved resolution registry",
     "registry.npmjs.org registry.yarnpkg.com"},
    {"python", "pip uv", "setup.py", "", kPythonHosts},
    {"python", "pip uv", "uv.lock poetry.lock pdm.lock pylock.toml Pipfile Pipfile.lock uv.toml",
     "url registry git index", kPythonHosts},
    {"python", "pip uv", "pyproject.toml requirements*.txt", "index find-links -i @ \nurl", kPythonHosts},
    {"go", "go", "go.mod", "", "proxy.golang.org sum.golang.org"},
    {"cargo", "cargo", "Cargo.toml Cargo.lock", "source", "index.crates.io static.crates.io"},
    {"maven", "maven", "pom.xml", "repository>", "repo.maven.apache.org"},
    {"maven", "gradle", "build.gradle build.gradle.kts settings.gradle settings.gradle.kts", "maven",
     "repo.maven.apache.org plugins.gradle.org plugins-artifacts.gradle.org services.gradle.org"},
    {"gem", "", "Gemfile Gemfile.lock", "source remote:", "rubygems.org index.rubygems.org"},
    {"composer", "", "composer.json composer.lock", "", "repo.packagist.org"},
});

void add_sources(std::string_view text, const PackageFiles& row, const std::string& path,
                 ProjectPackages& packages) {
  // Maven has a repository's id and name before its URL.
  const std::size_t reach = row.kind == "maven" ? 160 : 32;
  // Other files name only the exceptions, so one line that was slipped in would outweigh all the rest.
  const bool lists_all =
      is_one_of(file_name(path), {"package-lock.json", "npm-shrinkwrap.json", "yarn.lock", "uv.lock"}) &&
      text.find("__metadata:") == kNowhere;
  const std::vector<std::string_view> signs = split(row.signs, ' ');
  for (std::size_t at = text.find("://"); at != kNowhere; at = text.find("://", at + 1)) {
    const std::size_t start = text.substr(0, at).find_last_not_of("abcdefghijklmnopqrstuvwxyz+") + 1;
    const std::string_view rest = text.substr(start, 500);
    const std::string_view url = rest.substr(0, rest.find_first_of(" \t\r\n\"'<>,)}"));
    const std::string before = lowercase(text.substr(start - std::min(start, reach), std::min(start, reach)));
    const auto remote = remote_at(url);
    // Cargo's lock names crates.io by a repository that it no longer reads.
    if (!remote || url.ends_with("github.com/rust-lang/crates.io-index") ||
        std::ranges::none_of(signs, [&](std::string_view sign) { return before.find(sign) != kNowhere; }))
      continue;
    const std::string entry = entry_for(remote->endpoint);
    if (packages.sources.size() == kMostSources && !packages.sources.contains(entry)) continue;
    PackageSource& source = packages.sources.try_emplace(entry, remote->endpoint).first->second;
    source.packages += lists_all ? 1 : 0;
    source.is_repository |= remote->is_ssh || url.starts_with("git") || url.find(".git") != kNowhere ||
                            before.ends_with("git = \"");
    if (!contains(source.files, path)) source.files.push_back(path);
  }
}

void add_missing(std::string_view words, Strings& list) {
  for (const std::string_view word : split(words, ' ')) {
    if (!contains(list, word)) list.emplace_back(word);
  }
}

void add_package_file(const std::string& path, std::vector<ProjectPackages>& found) {
  for (const PackageFiles& row : kPackageFiles) {
    if (!matches_any(split(row.names, ' '), file_name(path))) continue;
    auto packages = std::ranges::find(found, row.kind, &ProjectPackages::kind);
    if (packages == found.end()) packages = found.insert(found.end(), {row.kind, path});
    add_missing(row.tools, packages->tools);
    add_missing(row.public_hosts, packages->public_hosts);
    if (!row.signs.empty())
      add_sources(decoded(read_file(path, kLargestLockFile).value_or("")), row, path, *packages);
  }
}

/// Others' code, and what was built.
bool holds_no_packages_of_its_own(std::string_view name) {
  return name.starts_with('.') || is_one_of(name, {"node_modules", "vendor", "third_party", "target", "build",
                                                   "dist", "venv", "site-packages", "testdata", "fixtures"});
}

}  // namespace

std::vector<ProjectPackages> packages_of_project(const std::string& top) {
  std::vector<ProjectPackages> found;
  std::deque<std::string> folders{top};
  for (std::size_t count = 0; !folders.empty() && count < kMostFoldersSurveyed;
       ++count, folders.pop_front()) {
    std::vector<FolderEntry> entries = list_folder(folders.front());
    std::ranges::sort(entries, {}, &FolderEntry::name);
    for (const FolderEntry& entry : entries) {
      const std::string path = join_path(folders.front(), entry.name);
      if (entry.is_link) continue;
      if (!entry.is_folder) add_package_file(path, found);
      if (entry.is_folder && !holds_no_packages_of_its_own(entry.name)) folders.push_back(path);
    }
  }
  return found;
}

}  // namespace blastwall

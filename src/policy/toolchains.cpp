#include "policy/toolchains.hpp"

#include "base/files.hpp"
#include "base/path.hpp"
#include "base/path_resolver.hpp"
#include "policy/caches.hpp"
#include "policy/protected_paths.hpp"
#include "policy/settings.hpp"

namespace blastwall {
namespace {

// Each table is a list with spaces between its entries.
constexpr std::string_view kSystemFolders =
    "/usr /bin /sbin /lib /lib32 /lib64 /libx32 /opt /nix/store /gnu/store /var/lib/dpkg /var/lib/gems "
    "/var/lib/ghc /var/lib/texmf /var/cache/fontconfig";

/// Programs that a project's virtual environment, or the system's Python, loads from the home folder.
constexpr std::string_view kAlwaysInHome = ".local/lib .local/share/uv/python .pyenv/versions";

/// The parts of an installation prefix that hold programs and no one's documents.
constexpr std::string_view kPrefixParts = "bin sbin lib lib64 libexec include share";

/// A prefix with one of these in it is a toolchain as a whole.
constexpr std::string_view kToolchainMarks =
    "pyvenv.cfg conda-meta lib/modules pkg/tool boot/plexus-classworlds.license lib/rustlib Cellar";

/// Version managers, which hold nothing but toolchains. Any entry of PATH inside one opens all of it.
constexpr std::string_view kManagers =
    ".pyenv .nvm .rbenv .nodenv .goenv .jenv .asdf .volta .sdkman .rvm .ghcup .opam .elan .rye .pixi "
    ".juliaup "
    ".local/share/mise .local/share/fnm .local/share/pnpm";

/// What else a program needs: a program that is found on PATH, the variable that names its data, the default
/// for that in the home folder, and the parts to open.
struct Companion {
  std::string_view program;
  std::string_view variable;
  std::string_view in_home;
  std::string_view parts;
};
constexpr auto kCompanions = std::to_array<Companion>({
    {"rustup", "RUSTUP_HOME", ".rustup", "toolchains settings.toml update-hashes downloads tmp"},
    {"pyenv", "PYENV_ROOT", ".pyenv", "."},
});

void add_aliases(std::vector<Link> links, Policy& policy) {
  for (Link& link : links) policy.aliases.emplace(std::move(link.path), std::move(link.target));
}

class Collector {
 public:
  explicit Collector(Policy& policy) : policy_{policy}, protected_{protected_paths(policy)} {
    std::erase_if(protected_, [](const auto& entry) { return entry.protection == Protection::runs_later; });
  }

  bool exists(const std::string& path) { return resolver_.resolve(path).exists; }

  void add(const std::string& requested) {
    const PathResolver::Resolved found = resolver_.resolve(requested);
    const std::string& path = found.path;
    if (!found.exists) return;
    if (path != requested) add_aliases(resolver_.links_in(requested), policy_);
    if (is_known(path) || !may_open(path)) return;
    std::erase_if(policy_.system_roots, [&](const std::string& root) { return is_within(root, path); });
    policy_.system_roots.push_back(path);
  }

  void add_all(std::string_view folder, std::string_view names) {
    for (const std::string_view name : split(names, ' ')) add(join_path(folder, name));
  }

  void add_program_folder(const std::string& requested) {
    if (is_within_any(normalize_path(requested), policy_.write_roots) || !is_folder(requested)) return;
    const std::string folder = resolver_.resolve(requested).path;
    if (folder != requested) add_aliases(resolver_.links_in(requested), policy_);
    if (is_known(folder) || is_within_any(folder, policy_.write_roots) || add_installation(folder)) return;
    // Folders such as ~/.local/bin hold links into the tools' own installations.
    for (const FolderEntry& entry : list_folder(folder)) {
      if (!entry.is_link) continue;
      const std::string program = resolver_.resolve(join_path(folder, entry.name)).path;
      if (is_known(program) || access(program.c_str(), X_OK) != 0 || is_folder(program)) continue;
      const std::string its_folder{parent_path(program)};
      if (file_name(its_folder) == "bin") add_installation(its_folder);
      if (const auto modules = program.find("/node_modules/"); modules != std::string::npos) {
        add(program.substr(0, modules) + "/node_modules");
      }
      add(program);
    }
  }

 private:
  bool is_known(const std::string& path) const { return is_within_any(path, policy_.system_roots); }

  /// No entry of PATH may expose the home folder, the workspace's neighbours or a protected path.
  bool may_open(const std::string& path) const {
    if (is_within(policy_.home, path) || is_within(policy_.workspace, path) ||
        is_within(path, policy_.workspace)) {
      // System folders are wanted even if someone lives or works in them.
      return !is_within(path, policy_.workspace) && contains(split(kSystemFolders, ' '), path);
    }
    if (is_one_of(path, {"/tmp", "/var", "/var/tmp", "/run", "/home", "/mnt"})) return false;
    return std::ranges::none_of(protected_, [&](const ProtectedPath& entry) {
      const std::string_view part = protected_part(entry, path);
      if (part.empty()) return false;
      return part == path || entry.protection == Protection::credential ||
             entry.protection == Protection::state;
    });
  }

  /// True if the whole installation was recognised.
  bool add_installation(const std::string& folder) {
    for (const std::string_view manager : split(kManagers, ' ')) {
      const std::size_t found = (folder + "/").find(concat("/", manager, "/"));
      if (found == std::string::npos) continue;
      add(folder.substr(0, found + 1 + manager.size()));
      return true;
    }
    add(folder);
    const std::string prefix{parent_path(folder)};
    if (!is_one_of(file_name(folder), {"bin", "sbin", "shims", "condabin"}) || !may_open(prefix))
      return false;
    if (prefix == join_path(policy_.home, ".local")) return false;
    const auto is_marked = [&](std::string_view mark) { return exists(join_path(prefix, mark)); };
    if (!std::ranges::any_of(split(kToolchainMarks, ' '), is_marked)) {
      add_all(prefix, kPrefixParts);
      return false;
    }
    add(prefix);
    // A virtual environment's interpreter is a link to the one that made it.
    const std::string base{parent_path(resolver_.resolve(folder + "/python").path)};
    if (file_name(base) == "bin" && !is_known(base)) add_all(parent_path(base), kPrefixParts);
    return true;
  }

  Policy& policy_;
  std::vector<ProtectedPath> protected_;
  PathResolver resolver_;
};

}  // namespace

std::string resolve_with_aliases(const std::string& path, Policy& policy) {
  std::string resolved = resolve_path(path);
  if (resolved != path) add_aliases(links_in_path(path), policy);
  return resolved;
}

void add_system_roots(const std::string& search_path, Policy& policy) {
  Collector collector{policy};
  collector.add_all("/", kSystemFolders);
  std::vector<std::string_view> folders = split(search_path, ':');
  std::erase_if(folders, [](std::string_view folder) { return !folder.starts_with('/'); });
  for (const std::string_view folder : folders) collector.add_program_folder(std::string{folder});
  for (const char* name : {"JAVA_HOME", "GOROOT", "VIRTUAL_ENV", "CONDA_PREFIX"}) {
    if (const std::string prefix = variable(name); prefix.starts_with('/')) {
      collector.add_program_folder(prefix + "/bin");
    }
  }
  if (is_within_any(policy.home, policy.write_roots)) return;
  for (const Companion& companion : kCompanions) {
    std::string data = variable(std::string{companion.variable});
    if (!data.starts_with('/')) data = join_path(policy.home, companion.in_home);
    const auto has_program = [&](std::string_view folder) {
      return collector.exists(join_path(folder, companion.program));
    };
    if (!is_within_any(data, policy.write_roots) && collector.exists(data) &&
        std::ranges::any_of(folders, has_program)) {
      collector.add_all(data, companion.parts);
    }
  }
  collector.add_all(policy.home, kAlwaysInHome);
  add_caches(policy);
}

}  // namespace blastwall

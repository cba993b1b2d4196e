#include "wall/plan/cache_settings.hpp"

#include <sys/file.h>

#include <filesystem>

#include "base/files.hpp"
#include "policy/scratch_folder.hpp"
#include "wall/plan/cache_lease.hpp"

namespace blastwall::wall {
namespace {

std::string own_folder(const std::string& level, const Cache& cache) {
  return concat(level, "/", kOwnCaches, "/", cache.kind.name);
}

void set_variable(const std::string& name, const std::string& value, Variables& variables) {
  if (name.find('.') == kNowhere) {
    variables[name] = value;
  } else if (value.find(' ') == kNowhere) {  // Maven splits its options at each space.
    variables["MAVEN_OPTS"] = concat("-D", name, "=", value);
  }
}

/// Cargo rebuilds all that comes from a registry when its home has another path, and each run has another
/// private home. So runs reach theirs through the same link, unless they are alive at the same time.
std::string lasting_name_of_home(const std::string& level, const std::string& private_folder) {
  constexpr int kMostLinks = 256;
  std::string home = private_folder + "/home";
  const std::string links = level + "/homes";
  const auto turn = make_folders(links).and_then([&] { return open_file(links, O_RDONLY); });
  if (!turn || !make_scratch_folder(private_folder) || flock(turn->get(), LOCK_EX) != 0) return home;
  std::string unused;
  for (int number = 0; number < kMostLinks; ++number) {
    std::string link = join_path(links, std::to_string(number));
    std::error_code error;
    const std::string target = std::filesystem::read_symlink(link, error);
    if (target == home) return link;
    if (unused.empty() && (error || !exists(std::string{parent_path(target)}))) unused = link;
    if (error) break;
  }
  unlink(unused.c_str());
  return symlink(home.c_str(), unused.c_str()) == 0 ? unused : home;
}

std::string without_part(const std::string& path, std::string_view part) {
  return path.substr(0, path.size() - part.size());
}

void add_line(const std::string& path, const std::string& line, std::vector<Node>& files) {
  if (std::ranges::count(files, path, &Node::path) == 0) files.push_back({Node::Kind::file, path, "", 0644});
  std::string& text = std::ranges::find(files, path, &Node::path)->content;
  text += concat(text.empty() || text.ends_with('\n') ? "" : "\n", line, "\n");
}

void copy_files(const std::string& from, const std::string& to, std::vector<Node>& files) {
  for (Node file : std::vector{files}) {
    if (file.kind != Node::Kind::file || !is_within(file.path, from)) continue;
    file.path.replace(0, from.size(), to);
    files.push_back(std::move(file));
  }
}

}  // namespace

Variables cache_variables(const Policy& policy) {
  Variables variables;
  for (const auto& [key, value] : policy.caches) {
    if (key.starts_with('$')) set_variable(key.substr(1), value, variables);
  }
  // No hard link can lead from a cache into the workspace. uv would warn of that, and pnpm would put a new
  // store into the workspace.
  if (policy.caches.contains("uv")) variables["UV_LINK_MODE"] = "copy";
  if (const auto store = policy.caches.find("pnpm"); store != policy.caches.end())
    variables.emplace("pnpm_config_store_dir", store->second);
  return variables;
}

Variables moved_cache_variables(const Policy& policy, const std::string& private_folder) {
  Variables variables;
  const std::vector<Cache> caches = caches_of(policy);
  if (caches.empty()) return variables;
  const std::string level = caches_without_mounts(policy);
  const bool has_private_home = contains(private_places(policy), PrivatePlace{policy.home, "home"});
  const std::string home = has_private_home ? lasting_name_of_home(level, private_folder) : "";
  for (const Cache& cache : caches) {
    const std::vector<CacheVariable> all = variables_of(cache.kind);
    for (const CacheVariable& variable : all) variables.emplace(variable.name, "");
    const auto& [name, part] = all[0];
    if (!part.empty()) {
      if (has_private_home) variables[name] = without_part(cache.kind.usual_place(home), part);
    } else if (cache.kind.needs_fixed_path || !has_private_home || !cache_variable(policy, name).empty()) {
      // The others are left to the links in the home folder, because a variable beats a project's setting.
      set_variable(name, own_folder(level, cache), variables);
    }
    if (cache.kind.name == "pnpm") variables["pnpm_config_store_dir"] = own_folder(level, cache);
  }
  return variables;
}

bool is_tools_own_file(std::string_view name) {
  return matches_any(
      split("config config.toml credentials* gradle.properties settings*.xml .package-cache* .global-cache*",
            ' '),
      name);
}

void add_cache_files(const Spec& spec, std::vector<Node>& files) {
  const Policy& policy = spec.policy;
  const std::string level = spec.has_namespaces ? "" : caches_without_mounts(policy);
  for (const Cache& cache : caches_of(policy)) {
    const auto folder = [&] { return spec.has_namespaces ? cache.folder : own_folder(level, cache); };
    // Before version 11 pnpm's only variable is one that npm warns of.
    if (cache.kind.name == "pnpm") add_line(policy.home + "/.config/pnpm/rc", "store-dir=" + folder(), files);
    // Root's yarn doesn't go by $HOME, and its variable would also steer later versions.
    if (cache.kind.name == "yarn" && geteuid() == 0)
      add_line(policy.home + "/.yarnrc", concat("cache-folder \"", folder(), "\""), files);
    const std::string usual = cache.kind.usual_place(policy.home);
    if (!spec.has_namespaces) {
      files.push_back({Node::Kind::link, usual, own_folder(level, cache)});
    } else if (const std::string_view part = cache.folder == usual ? "" : variables_of(cache.kind)[0].part;
               !part.empty() && cache.folder.ends_with(part)) {
      copy_files(without_part(usual, part), without_part(cache.folder, part), files);
    }
  }
}

}  // namespace blastwall::wall

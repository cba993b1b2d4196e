#include "wall/plan/file_view.hpp"

#include <ranges>
#include <unordered_set>

#include "base/files.hpp"
#include "base/path.hpp"
#include "base/path_resolver.hpp"
#include "policy/lodging.hpp"
#include "policy/logins/installations.hpp"
#include "policy/scratch_folder.hpp"
#include "wall/plan/cache_lease.hpp"
#include "wall/plan/cache_mounts.hpp"
#include "wall/plan/cache_settings.hpp"
#include "wall/plan/host_survey.hpp"

namespace blastwall::wall {
namespace {

/// Holds what the `tmpfs` and `mask` mounts show.
constexpr std::string_view kStaging = "/.blastwall";
constexpr const char* kSpareFolderMask = "/.blastwall/folder";
constexpr const char* kSpareFileMask = "/.blastwall/file";

constexpr std::size_t kUsualMounts = 128;

/// Files in /proc that show or steer the whole host, and that are open to uid 0 without any capability.
constexpr std::string_view kRootOnlyInProc =
    "kcore keys key-users kmsg kpagecgroup kpagecount kpageflags pagetypeinfo slabinfo sysrq-trigger "
    "timer_list "
    "vmallocinfo";

/// A grant of `/` means its entries, less those that the sandbox has of its own or never sees.
Strings without_root_folder(Strings roots) {
  if (std::erase(roots, "/") == 0) return roots;
  for (const FolderEntry& entry : list_folder("/")) {
    if (!entry.is_link && !is_one_of(entry.name, {"proc", "sys", "dev", "etc", "root", "tmp", "run"})) {
      roots.push_back("/" + entry.name);
    }
  }
  return roots;
}

bool is_plain_file(const std::string& path) {
  const auto status = link_status(path);
  return status && S_ISREG(status->st_mode);
}

class Planner {
 public:
  explicit Planner(const Spec& spec)
      : spec_{spec},
        policy_{spec.policy},
        readable_{without_root_folder(policy_.read_roots)},
        writable_{without_root_folder(policy_.write_roots)} {
    wanted_.reserve(kUsualMounts);
  }

  void add_roots() {
    for (const std::string& root : policy_.system_roots) add_host(root, false, is_within(root, policy_.home));
    for (const std::string& root : readable_) add_host(root, false, true);
    for (const std::string& root : writable_) {
      if (root != policy_.scratch && std::ranges::count(spec_.layers, root, &Layer::root) == 0)
        add_host(root, true, true);
    }
    for (const Layer& layer : spec_.layers) add_layer(layer);
    if (!contains(writable_, policy_.scratch)) return;
    // Anyone can make names in /tmp, so the host's folder is used only if it is the user's own.
    const auto scratch = link_status(policy_.scratch);
    if (scratch && S_ISDIR(scratch->st_mode) && scratch->st_uid == geteuid()) {
      add_host(policy_.scratch, true, true);
    } else {
      wanted_nodes_.push_back({.path = policy_.scratch, .mode = 0700});
    }
  }

  void add_private_folders(const std::string& on_disk) {
    // In a tier that shows only parts of the workspace, a write to the rest must fail, not vanish.
    if (spec_.has_namespaces && !is_shown(policy_.workspace) && !is_within(policy_.home, policy_.workspace)) {
      wanted_.push_back({.kind = Mount::Kind::tmpfs,
                         .target = policy_.workspace,
                         .source = staging_node(Node::Kind::folder, 0755)});
    }
    for (const PrivatePlace& place : private_places(policy_)) {
      const mode_t mode = place.target == policy_.home ? 0700 : 01777;
      if (on_disk.empty() || (place.target == "/dev/shm" && spec_.has_namespaces)) {
        const std::string source = staging_node(Node::Kind::folder, mode);
        wanted_.push_back(
            {.kind = Mount::Kind::tmpfs, .target = place.target, .source = source, .is_writable = true});
        continue;
      }
      const bool is_shared = policy_.lodging && place.target.ends_with("/tmp") && place.name != "home";
      const std::string source =
          join_path(is_shared ? private_folder_of(policy_, false) : on_disk, place.name);
      add_on_disk(place.target, source, mode);
    }
  }

  void add_lodging(const Lodging& lodging) {
    for (const auto& [folder, source] : lodging.folders) add_on_disk(folder, source, 0700);
    for (const std::string& path : lodging.writable) add_host(path, true, true);
    for (const auto& [path, text] : lodging.files)
      wanted_nodes_.push_back({Node::Kind::file, path, text, 0600});
    add_on_disk(kAgentsTmp, private_folder_of(policy_, true) + "/run", 0700);
  }

  void add_cover_bench() { create_at({.path = kCoverBench, .mode = 0111}, view_.nodes); }

  void add_spare_masks() {
    create_at({.path = kSpareFolderMask, .mode = 0111}, view_.nodes);
    create_at({.kind = Node::Kind::file, .path = kSpareFileMask, .mode = 0}, view_.nodes);
  }

  void add_system_files(const SystemFiles& files, bool is_host_root) {
    for (const SystemFiles::Part& part : files.from_host) {
      wanted_.push_back({.target = part.path,
                         .source = part.path,
                         .is_writable = is_within(part.path, "/dev"),
                         .is_folder = part.is_folder,
                         .is_device = part.is_device,
                         .is_fixed = true});
    }
    for (const std::string& path : files.link_targets) add_host(path, is_within(path, "/dev"), false);
    for (const std::string& path : policy_.devices) {
      if (const auto status = link_status(path); status && S_ISCHR(status->st_mode))
        add_host(path, true, false);
    }
    add_made(files.made);
    wanted_.push_back({.kind = Mount::Kind::proc, .target = "/proc", .is_writable = !is_host_root});
    wanted_.push_back(
        {.kind = Mount::Kind::devpts, .target = "/dev/pts", .is_writable = true, .is_device = true});
    if (!is_host_root) return;
    for (const std::string_view name : split(kRootOnlyInProc, ' ')) add_mask(join_path("/proc", name));
  }

  /// Tools write their settings and locks in the folders around their caches, so those are private too.
  void add_caches(const std::shared_ptr<CacheLease>& lease) {
    view_.caches = lease;
    add_cache_files(spec_, wanted_nodes_);
    CacheMounts mounts = plan_cache_mounts(lease->view(), spec_);
    std::ranges::move(mounts.links, std::back_inserter(wanted_nodes_));
    for (const std::string& folder : mounts.folders) create_at({.path = folder}, view_.nodes);
    for (Mount& mount : mounts.first) {
      if (spec_.has_namespaces) create_at({.path = mount.target}, view_.nodes);
      view_.mounts.push_back(std::move(mount));
    }
    for (const Mount& mount : mounts.caches) caches_.push_back(mount.target);
    std::ranges::move(mounts.caches, std::back_inserter(wanted_));
    for (const std::string& path : policy_.hidden) {
      if (is_within_any(path, caches_)) hide(path);
    }
    if (!spec_.has_namespaces) return;
    Strings homes = tool_homes(policy_);
    for (const ShownCache& cache : lease->view().caches) {
      if (cache.is_on_host || !is_within_any(cache.path, policy_.system_roots)) continue;
      std::string above{parent_path(cache.path)};
      while (!exists(above)) above = parent_path(above);
      if (!contains(homes, above)) homes.push_back(above);
    }
    for (const std::string& home : homes) add_tool_home(home);
  }

  void add_made(const std::vector<Node>& files) {
    wanted_nodes_.insert(wanted_nodes_.end(), files.begin(), files.end());
  }

  void add_input(const std::string& file) {
    wanted_.push_back({.target = kInputPath, .source = file, .is_folder = false, .is_users = true});
  }

  void add_script(const Script& script) {
    const std::string source = staging_node(Node::Kind::file, 0444, script.text);
    wanted_.push_back(
        {.kind = Mount::Kind::tmpfs, .target = script.path, .source = source, .is_folder = false});
  }

  void hide_protected_paths(const HostSurvey& host) {
    hide(std::string{parent_path(policy_.scratch)});  // Other runs' scratch folders.
    for (const std::string& path : host.protected_paths) hide_resolved(path);
    for (const std::string& pattern : host.protected_patterns) {
      const std::string folder{parent_path(pattern)};
      for (const FolderEntry& found : is_shown(folder) ? list_folder(folder) : std::vector<FolderEntry>{}) {
        if (matches_wildcard(file_name(pattern), found.name)) hide(join_path(folder, found.name));
      }
    }
  }

  /// With no namespaces, the file broker answers reads.
  void blank_installed_logins(const HostSurvey& host) {
    for (const std::string& path : host.installed_logins) {
      if (!spec_.has_namespaces) {
        hide(path);
        continue;
      }
      wanted_.push_back({.kind = Mount::Kind::cover,
                         .target = path,
                         .source = staging_node(Node::Kind::file, 0444, blank_settings(path)),
                         .is_folder = false});
    }
  }

  void add_cover(const Cover& cover) {
    const auto holds_it = [&](const Layer& layer) {
      return layer.upper.empty() && is_within(cover.path, layer.root);
    };
    const bool is_kept = is_within_any(cover.path, spec_.kept_roots) &&
                         std::ranges::none_of(spec_.layers, [&](const Layer& layer) {
                           return is_within(cover.path, layer.root);
                         });
    // A copy has the placeholders already. With no namespaces, the file broker answers reads.
    if (spec_.has_namespaces ? std::ranges::any_of(spec_.layers, holds_it) : is_kept) return;
    if (!spec_.has_namespaces || (!cover.text && !is_kept)) return hide(cover.path);
    const bool covers_folder = is_folder(cover.path);
    wanted_.push_back({.kind = Mount::Kind::cover,
                       .target = cover.path,
                       .source = covers_folder ? staging_node(Node::Kind::folder, 0)
                                               : staging_node(Node::Kind::file, cover.text ? 0600 : 0,
                                                              cover.text.value_or("")),
                       .is_writable = is_kept && cover.text.has_value(),
                       .is_folder = covers_folder});
    view_.covers.push_back(cover);
    // The file broker follows a folder that is moved.
    if (!is_kept) bind_parents(cover.path);
  }

  FileView finish() {
    std::vector<std::reference_wrapper<Mount>> in_order{wanted_.begin(), wanted_.end()};
    std::ranges::stable_sort(in_order, [](const Mount& a, const Mount& b) {
      return std::tie(a.target, a.kind, a.is_writable) < std::tie(b.target, b.kind, b.is_writable);
    });
    view_.mounts.reserve(view_.mounts.size() + wanted_.size());
    for (Mount& mount : in_order) {
      if (!is_needed(mount, mount_above(mount.target))) continue;
      if (spec_.has_namespaces || !is_within_any(mount.target, caches_)) create(mount_point_of(mount));
      view_.mounts.push_back(std::move(mount));
    }
    // The working folder must exist even in a tier that shows only parts of it.
    wanted_nodes_.push_back({.path = policy_.workspace});
    for (const auto& [link, target] : policy_.aliases) {
      // Without namespaces, that would lead to the user's cache in place of the project's.
      const auto leads_there = [&](const auto& cache) { return is_within(cache.second, target); };
      if (spec_.has_namespaces || std::ranges::none_of(policy_.caches, leads_there))
        create({Node::Kind::link, link, target});
    }
    for (const Node& node : wanted_nodes_) create(node);
    return std::move(view_);
  }

 private:
  void add_host(const std::string& path, bool is_writable, bool is_users) {
    const auto status = link_status(path);
    if (!status) return;
    is_users |= (status->st_mode & S_IROTH) == 0 && status->st_uid == geteuid() &&
                !is_within_any(path, fixed_folders_);
    wanted_.push_back({.target = path,
                       .source = path,
                       .is_writable = is_writable,
                       .is_folder = S_ISDIR(status->st_mode),
                       .is_device = S_ISCHR(status->st_mode),
                       .is_fixed = !is_users && is_within_any(path, fixed_folders_),
                       .is_users = is_users && !S_ISCHR(status->st_mode)});
  }

  void add_on_disk(const std::string& target, const std::string& source, mode_t mode) {
    created_.insert(source);
    view_.disk_nodes.push_back({.path = source, .mode = mode});
    wanted_.push_back({.kind = Mount::Kind::on_disk,
                       .target = target,
                       .source = source,
                       .is_writable = true,
                       .is_users = true});
  }

  /// In a system folder, such as /usr/local/cargo, what it holds stays in sight.
  void add_tool_home(const std::string& home) {
    if (is_within_any(home, writable_) || is_within_any(home, readable_)) return;
    const bool is_system = is_within_any(home, policy_.system_roots);
    const auto is_private = [&](const Mount& mount) {
      return is_own(&mount) && is_within(home, mount.target);
    };
    if (!is_system && std::ranges::any_of(wanted_, is_private)) return;
    std::erase_if(wanted_, [&](const Mount& mount) { return mount.target == home; });
    wanted_.push_back({.kind = Mount::Kind::tmpfs,
                       .target = home,
                       .source = staging_node(Node::Kind::folder, 0755),
                       .is_writable = true});
    for (const FolderEntry& entry : is_system ? list_folder(home) : std::vector<FolderEntry>{}) {
      const std::string path = join_path(home, entry.name);
      if (is_tools_own_file(entry.name) || contains(caches_, path) ||
          std::ranges::count(wanted_nodes_, path, &Node::path) > 0)
        continue;
      if (entry.is_link) wanted_nodes_.push_back({Node::Kind::link, path, resolve_path(path)});
      if (!entry.is_link) add_host(path, false, is_within(path, policy_.home));
    }
  }

  /// A temporary mount that an overlay is built from. It comes first in the list of mounts.
  std::string add_scaffold(const std::string& source, bool is_writable) {
    std::string target = staging_node(Node::Kind::folder, 0755);
    view_.mounts.push_back({.target = target,
                            .source = source,
                            .is_writable = is_writable,
                            .is_users = true,
                            .is_scaffold = true});
    return target;
  }

  void add_layer(const Layer& layer) {
    if (layer.upper.empty()) {
      wanted_.push_back({.target = layer.root,
                         .source = layer.copy,
                         .is_writable = true,
                         .is_folder = is_folder(layer.copy),
                         .is_users = true});
      return;
    }
    // An overlay's upper and work folders must be on one mount.
    const std::string both = add_scaffold(std::string{parent_path(layer.upper)}, true);
    const std::string changes = staging_node(Node::Kind::folder, 0755);
    view_.mounts.push_back({.target = changes, .source = layer.upper, .is_users = true});
    wanted_.push_back({.kind = Mount::Kind::overlay,
                       .target = layer.root,
                       .source = add_scaffold(layer.root, false),
                       .is_writable = true,
                       .upper = join_path(both, file_name(layer.upper)),
                       .work = join_path(both, file_name(layer.work)),
                       .changes = changes});
  }

  std::string staging_node(Node::Kind kind, mode_t mode, std::string_view content = {}) {
    std::string path = join_path(kStaging, std::to_string(++staging_count_));
    create_at({.kind = kind, .path = path, .content = std::string{content}, .mode = mode}, view_.nodes);
    return path;
  }

  void add_mask(const std::string& path) {
    const bool masks_folder = is_folder(path);
    const std::string source =
        masks_folder ? staging_node(Node::Kind::folder, 0111) : staging_node(Node::Kind::file, 0);
    wanted_.push_back(
        {.kind = Mount::Kind::mask, .target = path, .source = source, .is_folder = masks_folder});
  }

  bool is_shown(std::string_view path) const {
    return is_within_any(path, writable_) || is_within_any(path, readable_) ||
           is_within_any(path, policy_.system_roots) || is_within_any(path, caches_);
  }

  void hide(const std::string& requested) {
    if (const auto [path, is_there] = resolver_.resolve(requested); is_there) hide_resolved(path);
  }

  /// A root at or beneath the path is mounted over its mask, and so beats it.
  void hide_resolved(const std::string& path) {
    if (!is_shown(parent_path(path))) return;
    add_mask(path);
    bind_parents(path);
  }

  /// Makes the parents mount points. Otherwise one call could rename one, and the next would find the path
  /// unprotected.
  void bind_parents(std::string_view path) {
    for (path = parent_path(path); path != "/" && is_within_any(path, writable_); path = parent_path(path)) {
      wanted_.push_back({.kind = Mount::Kind::bind, .target = std::string{path}, .is_writable = true});
    }
  }

  const Mount* mount_above(std::string_view path, bool counts_caches = true) const {
    for (const Mount& mount : std::ranges::reverse_view{view_.mounts}) {
      if (is_within(path, mount.target) && (counts_caches || mount.kind != Mount::Kind::cache)) return &mount;
    }
    return nullptr;
  }

  static bool is_own(const Mount* mount) { return mount == nullptr || mount->kind < Mount::Kind::host; }

  static bool is_needed(const Mount& mount, const Mount* above) {
    switch (mount.kind) {
      case Mount::Kind::host:
        return is_own(above) || mount.source != mount.target || (mount.is_writable && !above->is_writable);
      case Mount::Kind::mask:
      case Mount::Kind::cover:
        return !is_own(above);
      case Mount::Kind::bind:
        return !is_own(above) && above->is_writable && above->target != mount.target;
      default:
        return true;
    }
  }

  /// Creates a node where the sandbox will see it, unless a part of the host is there: nothing is added to
  /// that.
  void create(Node node) {
    const Mount* above = mount_above(node.path, spec_.has_namespaces);
    if (!is_own(above)) return;
    const bool is_on_disk = above != nullptr && above->kind == Mount::Kind::on_disk;
    node.replaces = is_on_disk && policy_.lodging && policy_.lodging->folders.contains(above->target);
    if (is_on_disk && !spec_.has_namespaces && above->target != policy_.home && !node.replaces) return;
    if (above != nullptr) node.path.replace(0, above->target.size(), above->source);
    create_at(std::move(node), is_on_disk ? view_.disk_nodes : view_.nodes);
  }

  void create_at(Node node, std::vector<Node>& nodes) {
    if (node.path == "/" || !created_.insert(node.path).second) return;
    create_at({.path = std::string{parent_path(node.path)}, .replaces = node.replaces}, nodes);
    nodes.push_back(std::move(node));
  }

  /// With no namespaces, a link in the private home leads to what would be mounted there.
  Node mount_point_of(const Mount& mount) const {
    if (!spec_.has_namespaces && mount.is_from_host()) return {Node::Kind::link, mount.target, mount.source};
    return {.kind = mount.is_folder ? Node::Kind::folder : Node::Kind::file, .path = mount.target};
  }

  const Spec& spec_;
  const Policy& policy_;
  const Strings fixed_folders_{"/etc", "/dev", "/sys"};
  Strings readable_;
  Strings writable_;
  Strings caches_;
  std::vector<Mount> wanted_;
  std::vector<Node> wanted_nodes_;
  std::unordered_set<std::string> created_;
  PathResolver resolver_;
  int staging_count_ = 0;
  FileView view_;
};

}  // namespace

void FileView::mark_kept(const Spec& spec) {
  for (Mount& mount : mounts) {
    mount.is_kept = mount.kind == Mount::Kind::host && mount.is_writable && mount.is_users &&
                    mount.source == mount.target && mount.target != spec.policy.scratch &&
                    is_within_any(mount.target, spec.kept_roots) &&
                    (mount.is_folder || is_plain_file(mount.target)) &&
                    !(spec.policy.lodging && contains(spec.policy.lodging->writable, mount.target));
  }
  for (Mount& mount : mounts) {
    const auto is_kept_beneath = [&](const Mount& other) {
      return other.is_kept && is_within(other.target, mount.target);
    };
    mount.is_brokered = mount.is_writable &&
                        (mount.kind == Mount::Kind::cover || std::ranges::any_of(mounts, is_kept_beneath));
  }
}

std::vector<PrivatePlace> private_places(const Policy& policy) {
  std::vector<PrivatePlace> places{
      {"/tmp", "tmp"}, {"/var/tmp", "var-tmp"}, {"/dev/shm", "shm"}, {policy.home, "home"}};
  const Strings readable = without_root_folder(policy.read_roots);
  const Strings writable = without_root_folder(policy.write_roots);
  std::erase_if(places, [&](const PrivatePlace& place) {
    return is_within_any(place.target, writable) ||
           (place.name == "home" ? is_within_any(place.target, readable) : contains(readable, place.target));
  });
  return places;
}

FileView plan_file_view(const Spec& spec, const ViewOptions& options) {
  return plan_file_view(spec, options, survey_host(spec.policy, options.account));
}

FileView plan_file_view(const Spec& spec, const ViewOptions& options, const HostSurvey& host) {
  Planner planner{spec};
  planner.add_roots();
  planner.add_private_folders(options.private_folder);
  if (spec.policy.lodging) planner.add_lodging(*spec.policy.lodging);
  if (host.system_files) planner.add_system_files(*host.system_files, options.is_host_root);
  planner.add_made(options.made_files);
  if (options.caches) planner.add_caches(options.caches);
  if (!options.input_file.empty()) planner.add_input(options.input_file);
  if (spec.lasts) planner.add_spare_masks();
  if (!spec.kept_roots.empty()) planner.add_cover_bench();
  if (!spec.lasts && spec.has_namespaces && !spec.script.path.empty()) planner.add_script(spec.script);
  planner.hide_protected_paths(host);
  planner.blank_installed_logins(host);
  for (const Cover& cover : spec.covers) planner.add_cover(cover);
  return planner.finish();
}

std::vector<Mount> plan_guards(const Spec& spec) {
  std::vector<Mount> guards = plan_file_view(spec, {}).mounts;
  std::erase_if(guards, [&](const Mount& mount) {
    if (mount.kind == Mount::Kind::cover) return is_within_any(mount.target, spec.kept_roots);
    return mount.kind != Mount::Kind::mask && mount.kind != Mount::Kind::bind;
  });
  for (Mount& guard : guards) guard.source = guard.is_folder ? kSpareFolderMask : kSpareFileMask;
  return guards;
}

}  // namespace blastwall::wall

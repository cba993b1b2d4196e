#include "runtime/native/stray_work.hpp"

#include <fcntl.h>

#include <cerrno>

#include "base/files.hpp"
#include "base/hash.hpp"
#include "base/path.hpp"
#include "wall/plan/private_folder.hpp"
#include "workspace/transaction/copier.hpp"
#include "workspace/transaction/set_aside.hpp"

namespace blastwall::native {
namespace {

/// Each call of a run looks, so a crowded folder must not slow it.
constexpr std::size_t kMostEntriesLookedAt = 256;

/// Tools make these by themselves, and make them again.
bool is_cache_or_setting(std::string_view name) {
  return name.starts_with('.') || is_one_of(name, {"node_modules", "nltk_data", "scikit_learn_data",
                                                   "tensorflow_datasets", "perl5", "R", "snap"});
}

std::vector<wall::PrivatePlace> places_for_stray_work(const wall::Spec& spec) {
  const Policy& policy = spec.policy;
  std::vector<wall::PrivatePlace> places = wall::private_places(policy);
  // Without namespaces the folders around the workspace are the host's, and closed.
  const bool may_be_in_other = spec.has_namespaces && !is_within(policy.workspace, policy.home);
  std::erase_if(places, [&](const wall::PrivatePlace& place) {
    return place.target != policy.home && !(may_be_in_other && is_within(policy.workspace, place.target));
  });
  return places;
}

/// A background process may swap any name meanwhile, so no link is followed.
Fd open_subfolder(const Fd& folder, const std::string& name) {
  return open_without_links(folder.get(), name.c_str(), O_PATH | O_DIRECTORY);
}

std::vector<FolderEntry> entries_in(const Fd& folder) {
  return folder ? list_folder(path_of(folder)) : std::vector<FolderEntry>{};
}

/// The wall shows each other work tree of the repository as a folder with nothing but its `.git` file.
bool holds_work(const Fd& folder, int depth_left = 8) {
  const std::vector<FolderEntry> entries = entries_in(folder);
  if (depth_left == 0) return !entries.empty();
  return std::ranges::any_of(entries, [&](const FolderEntry& entry) {
    return entry.is_folder ? holds_work(open_subfolder(folder, entry.name), depth_left - 1)
                           : entry.name != ".git";
  });
}

class StraySearch {
 public:
  StraySearch(const wall::Spec& spec, std::size_t most_looks)
      : spec_{spec}, policy_{spec.policy}, most_looks_{most_looks} {}

  void look_in(const Fd& folder, const std::string& place) {
    if (place == policy_.home) return look_at_all(folder, place);
    // Most of what lies in a temporary folder is meant to go.
    const bool holds_workspace = parent_path(policy_.workspace) == place;
    for (const FolderEntry& entry : entries_in(folder)) {
      const std::string path = join_path(place, entry.name);
      if (!entry.is_folder || path == policy_.workspace) continue;
      if (is_within(policy_.workspace, path)) {
        look_at_all(open_subfolder(folder, entry.name), path);
      } else if (holds_workspace && !entry.name.starts_with("tmp") && !is_provided(path) && may_look() &&
                 is_checkout_or_copy(open_subfolder(folder, entry.name))) {
        found_.push_back(path);
      }
    }
  }

  Strings take() {
    std::ranges::sort(found_);
    return std::exchange(found_, {});
  }

 private:
  bool may_look() { return ++looks_ <= most_looks_; }

  /// Whether the test holds for a path at which the wall has put something.
  template <class Test>
  bool any_provided(const Test& test) const {
    const auto is_alias = [&](const auto& alias) { return test(alias.first); };
    return test(policy_.workspace) || test(policy_.home) || test(spec_.script.path) ||
           std::ranges::any_of(policy_.write_roots, test) || std::ranges::any_of(policy_.read_roots, test) ||
           std::ranges::any_of(policy_.system_roots, test) || std::ranges::any_of(policy_.aliases, is_alias);
  }

  bool is_provided(const std::string& path) const {
    return any_provided([&](const std::string& provided) { return provided == path; });
  }

  void look_at_all(const Fd& folder, const std::string& its_path) {
    for (const FolderEntry& entry : entries_in(folder)) {
      const std::string path = join_path(its_path, entry.name);
      const bool is_above_workspace = is_within(policy_.workspace, path);
      const bool is_made_by_go = file_name(its_path) == "go" && is_one_of(entry.name, {"pkg", "bin"});
      if (entry.is_link || (!is_above_workspace && (is_cache_or_setting(entry.name) || is_made_by_go)) ||
          is_provided(path))
        continue;
      if ((entry.is_folder && entry.name == "go") ||
          any_provided([&](const std::string& provided) { return is_within(provided, path); })) {
        look_at_all(open_subfolder(folder, entry.name), path);
      } else if (may_look() && has_content(folder, entry)) {
        found_.push_back(path);
      }
    }
  }

  static bool has_content(const Fd& folder, const FolderEntry& entry) {
    if (entry.is_folder) return holds_work(open_subfolder(folder, entry.name));
    struct stat status{};
    return fstatat(folder.get(), entry.name.c_str(), &status, AT_SYMLINK_NOFOLLOW) == 0 && status.st_size > 0;
  }

  bool is_checkout_or_copy(const Fd& folder) const {
    const auto has = [&](const std::string& name) {
      return faccessat(folder.get(), name.c_str(), F_OK, AT_SYMLINK_NOFOLLOW) == 0;
    };
    if (has(".git")) return holds_work(folder);
    std::vector<FolderEntry> originals = list_folder(policy_.workspace);
    std::erase_if(originals, [](const FolderEntry& entry) { return is_cache_or_setting(entry.name); });
    return !originals.empty() && std::ranges::all_of(originals, has, &FolderEntry::name);
  }

  const wall::Spec& spec_;
  const Policy& policy_;
  std::size_t most_looks_;
  Strings found_;
  std::size_t looks_ = 0;
};

std::string note_on(const Strings& paths, std::string_view fate) {
  return concat("what was put in ", in_prose(first_few(paths, std::identity{}), "and"),
                " is not on the host, but in a private folder of the sandbox", fate,
                "; keep work in the workspace, or grant its folder with --write");
}

Result<> copy_out(const std::string& from, const std::string& to) {
  BW_CHECK(make_folders(std::string{parent_path(to)}));
  Disk disk;
  Copier copier{disk};
  BW_CHECK(copier.copy_tree(from, to));
  return copier.finish();
}

}  // namespace

Strings folders_for_stray_work(const wall::Spec& spec) {
  Strings folders;
  for (wall::PrivatePlace& place : places_for_stray_work(spec)) folders.push_back(std::move(place.target));
  return folders;
}

std::vector<Fd> open_folders_for_stray_work(const wall::Spec& spec) {
  const std::string on_disk = wall::PrivateFolder::path_for(spec.policy);
  std::vector<Fd> folders;
  for (const wall::PrivatePlace& place : places_for_stray_work(spec))
    folders.push_back(
        open_without_links(AT_FDCWD, join_path(on_disk, place.name).c_str(), O_PATH | O_DIRECTORY));
  return folders;
}

std::optional<std::string> set_aside_stray_work(const wall::Spec& spec, std::span<const Fd> folders) {
  const Strings places = folders_for_stray_work(spec);
  StraySearch search{spec, SIZE_MAX};
  Strings paths;
  std::string top;
  Result<> copied;
  for (std::size_t index = 0; index < std::min(places.size(), folders.size()); ++index) {
    search.look_in(folders[index], places[index]);
    for (std::string& path : search.take()) {
      // A run may have several sandboxes, one after another.
      if (top.empty())
        top = join_path(set_aside_folder(spec.policy.state_dir, spec.policy.run_id), new_uuid().substr(0, 8));
      const Result<> done = copy_out(path_of(folders[index]) + path.substr(places[index].size()), top + path);
      if (!done) copied = done;
      paths.push_back(std::move(path));
    }
  }
  if (paths.empty()) return std::nullopt;
  return note_on(paths, concat(", which has gone. A copy is beneath ", top,
                               copied ? "" : concat(", but it isn't whole: ", copied.error().message)));
}

std::optional<std::string> note_on_new_stray_work(const wall::Spec& spec) {
  const Strings places = folders_for_stray_work(spec);
  const std::vector<Fd> folders = open_folders_for_stray_work(spec);
  StraySearch search{spec, kMostEntriesLookedAt};
  for (std::size_t index = 0; index < places.size(); ++index) search.look_in(folders[index], places[index]);
  Strings paths = search.take();
  // The marks lie beside the private folders, out of the sandbox's reach, and go when those go.
  std::erase_if(paths, [&](const std::string& path) {
    const std::string mark = concat(wall::PrivateFolder::path_for(spec.policy), "/told-", sha256_hex(path));
    return mknod(mark.c_str(), S_IFREG | S_IRUSR, 0) != 0 && errno == EEXIST;
  });
  if (paths.empty()) return std::nullopt;
  return note_on(paths, concat(". It moves to ", set_aside_folder(spec.policy.state_dir, spec.policy.run_id),
                               " when the run ends or has long been idle"));
}

}  // namespace blastwall::native

#include "wall/plan/cache_seeds.hpp"

#include <fnmatch.h>
#include <sys/file.h>

#include <cstdio>
#include <filesystem>

#include "base/files.hpp"
#include "base/proc_reading.hpp"
#include "wall/plan/cache_folders.hpp"
#include "wall/plan/cache_logins.hpp"

namespace blastwall::wall {
namespace {

struct SeedBudget {
  std::int64_t bytes;
  std::int64_t entries;
};
constexpr SeedBudget kSmallCache{std::int64_t{8} << 20, 1000};
constexpr SeedBudget kLargestCopy{std::int64_t{1} << 30, 300'000};
constexpr time_t kSecondsBetweenSeedings = time_t{24} * 3600;
constexpr std::size_t kMostSubfoldersSearched = 256;
constexpr const char* kDraft = "draft";

class Seeder {
 public:
  Seeder(const Policy& policy, const Cache& cache, const Fd& level, const Identity& owner)
      : policy_{policy}, cache_{cache}, level_{level}, owner_{owner} {}

  void seed(const Fd& own, bool may_link) {
    SeedBudget left = kSmallCache;
    if (!fits(cache_.folder, left)) {
      if (!is_used_by_project()) return;
      links_ = may_link && *cache_.kind.linked != '\0';
      left = kLargestCopy;
      left.bytes =
          static_cast<std::int64_t>(std::min<std::uint64_t>(left.bytes, policy_.tuning.cache_bytes / 4));
      if (!fits(cache_.folder, left)) return;
    }
    add_missing(cache_.folder, OpenedUp{own, std::string{cache_.kind.name}}.folder);
  }

 private:
  bool is_used_by_project() const {
    if (cache_.kind.marks == "*") return true;
    Strings folders{policy_.workspace};
    for (const FolderEntry& entry : list_folder(policy_.workspace)) {
      if (entry.is_folder && folders.size() < kMostSubfoldersSearched)
        folders.push_back(join_path(policy_.workspace, entry.name));
    }
    return std::ranges::any_of(folders,
                               [&](const std::string& folder) { return cache_.kind.is_marked_in(folder); });
  }

  std::vector<FolderEntry> entries_of(const std::string& folder) const {
    std::vector<FolderEntry> entries = list_folder(folder);
    std::erase_if(entries, [&](const FolderEntry& entry) {
      const auto is_journal = [&](std::string_view suffix) {
        return entry.name.ends_with(concat(".db", suffix));
      };
      return (!cache_.kind.database.empty() && std::ranges::any_of(kJournalSuffixes, is_journal)) ||
             (folder == cache_.folder && cache_.kind.hides(entry.name)) ||
             (!policy_.hidden.empty() && contains(policy_.hidden, join_path(folder, entry.name)));
    });
    return entries;
  }

  bool is_linked(const std::string& path) const {
    return links_ && fnmatch(cache_.kind.linked, path.c_str() + cache_.folder.size() + 1, FNM_EXTMATCH) == 0;
  }

  bool fits(const std::string& folder, SeedBudget& left) const {
    return std::ranges::all_of(entries_of(folder), [&](const FolderEntry& entry) {
      const std::string path = join_path(folder, entry.name);
      if (--left.entries < 0) return false;
      if (is_linked(path)) return true;
      if (entry.is_folder) return fits(path, left);
      const auto status = link_status(path);
      return !status || (left.bytes -= status->st_size) >= 0;
    });
  }

  /// Each entry appears whole, because a sandbox may be using the cache.
  void add_missing(const std::string& source, const Fd& folder) const {
    if (!folder) return;
    const std::string draft = path_in(level_, kDraft);
    for (const FolderEntry& entry : list_folder(path_in(folder, "."))) {
      // The user has removed what it stood for.
      if (links_ && entry.is_link && is_linked(join_path(source, entry.name)) &&
          !exists(path_in(folder, entry.name)))
        unlinkat(folder.get(), entry.name.c_str(), 0);
    }
    for (const FolderEntry& entry : entries_of(source)) {
      const std::string path = join_path(source, entry.name);
      if (faccessat(folder.get(), entry.name.c_str(), F_OK, AT_SYMLINK_NOFOLLOW) == 0) {
        if (entry.is_folder && !is_linked(path)) add_missing(path, OpenedUp{folder, entry.name}.folder);
        continue;
      }
      const bool is_copied = copy(path, draft);
      const OpenedUp movable{level_, kDraft};
      if (!is_copied ||
          renameat2(level_.get(), kDraft, folder.get(), entry.name.c_str(), RENAME_NOREPLACE) != 0)
        remove_in(level_, kDraft);
    }
  }

  bool copy(const std::string& from, const std::string& to) const {
    const auto status = link_status(from);
    if (!status) return false;
    std::error_code error;
    const bool is_link = is_linked(from) || S_ISLNK(status->st_mode);
    if (is_linked(from)) {
      std::filesystem::create_symlink(from, to, error);
    } else if (is_link) {
      // Some tools link to other parts of their cache by its full path.
      std::string target = std::filesystem::read_symlink(from, error);
      if (is_within(target, cache_.folder))
        target = std::filesystem::path{target}.lexically_relative(parent_path(from));
      std::filesystem::create_symlink(target, to, error);
    } else if (S_ISREG(status->st_mode) && !records_login(cache_, from)) {
      std::filesystem::copy_file(from, to, error);
    } else if (S_ISDIR(status->st_mode)) {
      const auto copy_entry = [&](const FolderEntry& entry) {
        return copy(join_path(from, entry.name), join_path(to, entry.name));
      };
      if (mkdir(to.c_str(), S_IRWXU) != 0 || !std::ranges::all_of(entries_of(from), copy_entry)) return false;
    } else {
      return true;
    }
    const std::array<timespec, 2> times{status->st_atim, status->st_mtim};
    return !error &&
           (owner_.host_uid == geteuid() || lchown(to.c_str(), owner_.host_uid, owner_.host_gid) == 0) &&
           (is_link || (chmod(to.c_str(), status->st_mode & ACCESSPERMS) == 0 &&
                        utimensat(AT_FDCWD, to.c_str(), times.data(), 0) == 0));
  }

  const Policy& policy_;
  const Cache& cache_;
  const Fd& level_;
  const Identity& owner_;
  bool links_ = false;
};

/// A change to the project's lock file is the sign that the user may have fetched more.
bool needs_seeding(const Policy& policy, const Cache& cache, const std::string& stamp) {
  const auto seeded = link_status(stamp);
  const auto is_newer = [&](const std::string& path) {
    const auto status = link_status(path);
    return status && std::tie(status->st_ctim.tv_sec, status->st_ctim.tv_nsec) >=
                         std::tie(seeded->st_mtim.tv_sec, seeded->st_mtim.tv_nsec);
  };
  return !seeded || seeded->st_mtime + kSecondsBetweenSeedings < time(nullptr) || is_newer(cache.folder) ||
         std::ranges::any_of(
             split(cache.kind.marks, ' '),
             [&](std::string_view mark) { return is_newer(join_path(policy.workspace, mark)); });
}

}  // namespace

void seed_caches(const Policy& policy, const std::vector<Cache>& caches, const Fd& level,
                 const Identity& owner, bool may_link) {
  for (const Cache& cache : caches) {
    const std::string stamp = path_in(level, concat("seeded-", cache.kind.name));
    if (!needs_seeding(policy, cache, stamp)) continue;
    const Fd turn = open_folder_at(level, ".");  // A sandbox could hold a lock on `own` for ever.
    if (flock(turn.get(), LOCK_EX) != 0 || !needs_seeding(policy, cache, stamp)) continue;
    remove_in(level, kDraft);
    Seeder{policy, cache, level, owner}.seed(open_folder_at(level, "own"), may_link);
    if (const auto file = open_file(stamp, O_WRONLY | O_CREAT)) futimens(file->get(), nullptr);
  }
}

}  // namespace blastwall::wall

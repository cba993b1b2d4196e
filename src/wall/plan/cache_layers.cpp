#include "wall/plan/cache_layers.hpp"

#include <sys/file.h>

#include "base/files.hpp"
#include "base/hash.hpp"
#include "base/path.hpp"
#include "base/proc_reading.hpp"
#include "wall/plan/cache_folders.hpp"
#include "wall/plan/cache_logins.hpp"

namespace blastwall::wall {
namespace {

/// The kernel takes the list of layers as one short text.
constexpr std::size_t kMostLiveLayers = 4;
constexpr int kMostSlots = 4096;

bool has_changes(const Fd& slot) { return !names_in(open_folder_at(slot, "upper")).empty(); }

/// Each sandbox that has the slot's `upper` as a lower layer holds a shared lock on its `work`.
/// This is open if none does, and keeps them out meanwhile.
Fd unless_anothers_layer(const Fd& slot, const Identity& owner) {
  Fd work = provide_folder(slot, "work", owner);
  return flock(work.get(), LOCK_EX | LOCK_NB) == 0 ? std::move(work) : Fd{};
}

bool add_whiteout(const Fd& folder, const std::string& name) {
  return mknodat(folder.get(), name.c_str(), S_IFCHR, 0) == 0 || errno == EEXIST;
}

bool blank_out_journals(const Fd& folder, std::string_view database) {
  return std::ranges::all_of(kJournalSuffixes, [&](std::string_view suffix) {
    return add_whiteout(folder, concat(database, suffix));
  });
}

}  // namespace

std::string CacheLayers::folder_for(const std::string& base) { return sha256_hex(base).substr(0, 12); }

CacheLayers::CacheLayers(const Fd& level, std::string base, Identity owner)
    : owner_{std::move(owner)},
      overlay_{.base = std::move(base)},
      name_{folder_for(overlay_.base)},
      folder_{provide_folder(level, name_, owner_)},
      kept_{provide_folder(folder_, "kept", owner_)} {
  if (kept_) take_slot();
  overlay_.lower.push_back(name_ + "/kept");
}

CacheLayers::~CacheLayers() {
  if (has_changes(slot_)) settle(slot_);
}

/// Also settles what killed sandboxes have left.
void CacheLayers::take_slot() {
  for (int number = 0; number < kMostSlots; ++number) {
    const std::string name = std::to_string(number);
    Fd slot = slot_ ? open_folder_at(folder_, name.c_str()) : provide_folder(folder_, name, owner_);
    if (!slot) return;
    const bool is_used = has_changes(slot);
    if (slot_ && !is_used) continue;
    if (flock(slot.get(), LOCK_EX | LOCK_NB) != 0) {
      if (is_used && overlay_.lower.size() < kMostLiveLayers &&
          flock(live_layers_.emplace_back(open_folder_at(slot, "work")).get(), LOCK_SH) == 0)
        overlay_.lower.push_back(concat(name_, "/", name, "/upper"));
      continue;
    }
    if (is_used) settle(slot);
    if (slot_ || !provide_folder(slot, "upper", owner_) || !unless_anothers_layer(slot, owner_)) continue;
    slot_ = std::move(slot);
    overlay_.slot = concat(name_, "/", name);
  }
}

void CacheLayers::settle(const Fd& slot) const {
  const Fd kept = open_folder_at(folder_, "kept");
  if (flock(kept.get(), LOCK_EX) != 0) return;
  // An overlay lists nothing in a folder that has been removed from one of its layers.
  const Fd alone = unless_anothers_layer(slot, owner_);
  const Fd emptied = alone ? Fd{} : provide_folder(slot, "emptied", owner_);
  if (!emptied) remove_in(slot, "emptied");
  merge_layer(open_folder_at(slot, "upper"), kept, open_folder_at(Fd{}, overlay_.base.c_str()), emptied);
}

bool CacheLayers::add(const Cache& cache, const struct stat* users, const Fd& own) {
  const std::string part = cache.folder.substr(overlay_.base.size());
  if (!slot_ || (users != nullptr && !cache.kind.is_shown_whole() && !blank_out(cache, part, *users)))
    return false;
  if (users != nullptr) shown_.push_back({&cache.kind, cache.folder, users->st_ino});
  if (open_without_links(kept_.get(), ("." + part).c_str(), O_PATH | O_DIRECTORY)) return true;
  const Fd kept = users != nullptr ? provide_folder(kept_, part, owner_) : Fd{};
  if (kept) merge_layer(open_folder_at(own, std::string{cache.kind.name}.c_str()), kept, Fd{}, Fd{});
  return static_cast<bool>(kept);
}

bool CacheLayers::follow_user() {
  bool is_current = true;
  for (const auto& [kind, folder, inode] : shown_) {
    const auto users = link_status(folder);
    is_current &=
        users && users->st_ino == inode &&
        (kind->is_shown_whole() || blank_out({*kind, folder}, folder.substr(overlay_.base.size()), *users));
  }
  return is_current;
}

bool CacheLayers::blank_out(const Cache& cache, const std::string& part, const struct stat& users) {
  const std::string layer = name_ + "/hidden";
  if (!contains(overlay_.lower, layer)) overlay_.lower.push_back(layer);
  const Fd hidden = provide_folder(folder_, "hidden" + part, owner_);
  if (!cache.kind.records.empty() && !blank_out_logins(cache, users, hidden)) return false;
  struct stat status{};
  if (fstat(hidden.get(), &status) != 0) return false;
  // Its time is that of the user's folder when that was last listed.
  if (status.st_mtime == users.st_ctime && status.st_mtim.tv_nsec == users.st_ctim.tv_nsec) return true;
  const std::string_view database = cache.kind.database;
  const std::size_t slash = database.find('/');
  if (!database.empty() && slash == kNowhere && !blank_out_journals(hidden, database)) return false;
  for (const FolderEntry& entry : list_folder(cache.folder)) {
    if (cache.kind.hides(entry.name) && !add_whiteout(hidden, entry.name)) return false;
    if (slash != kNowhere && entry.is_folder && matches_wildcard(database.substr(0, slash), entry.name) &&
        !blank_out_journals(provide_folder(hidden, entry.name, owner_), database.substr(slash + 1)))
      return false;
  }
  // An entry that is made within the same tick of the clock would not change the time.
  const std::array<timespec, 2> times{{{0, UTIME_OMIT}, users.st_ctim}};
  if (users.st_ctime + 1 < time(nullptr)) futimens(hidden.get(), times.data());
  return true;
}

bool CacheLayers::blank_out_logins(const Cache& cache, const struct stat& users, const Fd& hidden) const {
  const std::string shelf = path_in(folder_, "../../..");  // Above the level and the project.
  return std::ranges::all_of(find_recorded_logins(cache, users, shelf), [&](const std::string& record) {
    return add_whiteout(provide_folder(hidden, parent_path(record), owner_), std::string{file_name(record)});
  });
}

void CacheLayers::clear_work_folder() const { remove_in(slot_, "work/work"); }

}  // namespace blastwall::wall

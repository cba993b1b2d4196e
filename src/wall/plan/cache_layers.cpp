#include "wall/plan/cache_layers.hpp"

#include <sys/file.h>

#include "base/files.hpp"
#include "base/hash.hpp"
#include "base/path.hpp"
#include "base/proc_reading.hpp"
#include "wall/plan/cache_folders.hpp"

namespace blastwall::wall {
namespace {

/// The kernel takes the list of layers as one short text.
constexpr std::size_t kMostLiveLayers = 4;
constexpr int kMostSlots = 4096;
/// In the same folder, because moving a folder to another needs the right to write it.
constexpr const char* kOldWork = "work/old";
/// uv's highest is 28.
constexpr int kLastVersionBlanked = 99;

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

/// A name that ends with `*` stands for each version, also those that the tool doesn't have yet.
bool add_whiteouts(const Fd& folder, std::string_view name) {
  if (!name.ends_with('*')) return add_whiteout(folder, std::string{name});
  const auto name_of = [&](int version) {
    return concat(name.substr(0, name.size() - 1), std::to_string(version));
  };
  if (faccessat(folder.get(), name_of(kLastVersionBlanked).c_str(), F_OK, AT_SYMLINK_NOFOLLOW) == 0)
    return true;
  for (int version = 0; version <= kLastVersionBlanked; ++version) {
    if (!add_whiteout(folder, name_of(version))) return false;
  }
  return true;
}

}  // namespace

std::string CacheLayers::folder_for(const std::string& base) { return sha256_hex(base).substr(0, 12); }

CacheLayers::CacheLayers(const Policy& policy, const Fd& level, std::string base, Identity owner)
    : owner_{std::move(owner)},
      overlay_{.base = std::move(base)},
      name_{folder_for(overlay_.base)},
      folder_{provide_folder(level, name_, owner_)},
      kept_{provide_folder(folder_, "kept", owner_)},
      checked_{policy, level, overlay_.base, name_} {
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

bool CacheLayers::add(const Cache& cache, const std::string& folder, const Fd& own) {
  const std::string part = folder.substr(overlay_.base.size());
  if (!slot_ || !blank_out(cache, folder)) return false;
  if (open_without_links(kept_.get(), ("." + part).c_str(), O_PATH | O_DIRECTORY)) return true;
  const Fd kept = provide_folder(kept_, part, owner_);
  const Fd earlier = provide_folder(own, concat(cache.kind.name, folder.substr(cache.folder.size())), owner_);
  if (kept) merge_layer(earlier, kept, Fd{}, Fd{});
  return static_cast<bool>(kept);
}

void CacheLayers::add_records(const Cache& cache, bool lasts) {
  if (cache.kind.records.empty()) return;
  const bool has_any = checked_.update(cache);
  if (has_any || lasts) overlay_.checked = checked_.layer();
}

/// The whiteouts are there before the user has such files, so none shows when it appears.
bool CacheLayers::blank_out(const Cache& cache, const std::string& folder) {
  Fd hidden;
  for (const std::string_view list : {cache.kind.blanked, cache.kind.records}) {
    for (const std::string_view path : split(list, ' ')) {
      if (contains(path, '/') && !matches_wildcard(parent_path(path), file_name(folder))) continue;
      if (!hidden) hidden = provide_folder(folder_, "hidden" + folder.substr(overlay_.base.size()), owner_);
      if (!add_whiteouts(hidden, file_name(path))) return false;
      overlay_.hidden = name_ + "/hidden";
    }
  }
  return true;
}

void CacheLayers::set_work_aside() const {
  if (renameat(slot_.get(), "work/work", slot_.get(), kOldWork) != 0 && errno != ENOENT)
    remove_in(slot_, "work/work");
}

void CacheLayers::remove_old_work() const { remove_in(slot_, kOldWork); }

}  // namespace blastwall::wall

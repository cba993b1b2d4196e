#include "workspace/transaction/overlay.hpp"

#include <fcntl.h>

#include <cerrno>

#include "base/files.hpp"
#include "base/path.hpp"
#include "workspace/transaction/content.hpp"
#include "workspace/transaction/file_clock.hpp"

namespace blastwall {
namespace {

template <class T>
void erase_beneath(ByPath<T>& entries, const std::string& folder) {
  for (auto at = entries.upper_bound(folder); at != entries.end() && is_within(at->first, folder);)
    at = entries.erase(at);
}

/// Takes a path that has left the overlay out of the ledger, with all beneath it.
Result<> forget_tree(Ledger& ledger, const std::string& top) {
  for (auto at = ledger.bases.lower_bound(top); at != ledger.bases.end() && is_within(at->first, top);) {
    BW_CHECK(ledger.read_bases_in(at->first));
    ledger.open_folders.erase(at->first);
    ledger.mere_copies.erase(at->first);
    at = ledger.bases.erase(at);
  }
  return {};
}

/// A root is no snapshot, and is looked at only after the agent has changed a path. What was changed in it
/// since the last survey may have been changed after the agent's copy was made, so its base is unknown.
class Survey {
 public:
  Survey(Disk& disk, Ledger& ledger, std::int64_t now, const ByPath<Fd>& held_indexes,
         const Progress& progress)
      : disk_{disk}, ledger_{ledger}, now_{now}, held_indexes_{held_indexes}, progress_{progress} {}

  Result<> run() {
    // A visit adds and removes only folders that come later.
    for (auto& [path, folder] : ledger_.open_folders) BW_CHECK(visit_folder(path, folder));
    return finish();
  }

 private:
  Result<> visit_folder(const std::string& path, OpenFolder& folder) {
    if (folder.is_new) {
      BW_TRY(const Stamp lower, disk_.stamp(path));
      if (!lower.is_folder()) return {};
    }
    const std::string source = ledger_.in_layer(path);
    BW_TRY(const Stamp upper, disk_.stamp(source));
    if (!upper.is_folder() || upper.changed == folder.changed) return {};
    Result<Strings> names = disk_.list(source);
    if (!names) return names.error().error_number() == ENOENT ? Result<>{} : tl::unexpected(names.error());
    std::ranges::sort(*names);
    BW_CHECK(ledger_.read_bases_in(path));
    BW_CHECK(forget_all_but(path, *names));
    for (const std::string& name : *names) BW_CHECK(visit_entry(concat(path, "/", name), folder.is_new));
    // A change in the same tick as the last would leave the time as it is.
    folder = {.changed = is_changed_since(upper, now_) ? 0 : upper.changed};
    return {};
  }

  Result<> forget_all_but(const std::string& folder, const Strings& sorted_names) {
    Strings gone;
    for (auto at = ledger_.bases.upper_bound(folder);
         at != ledger_.bases.end() && is_within(at->first, folder); ++at) {
      if (parent_path(at->first) == folder && !std::ranges::binary_search(sorted_names, file_name(at->first)))
        gone.push_back(at->first);
    }
    for (const std::string& path : gone) BW_CHECK(forget_tree(ledger_, path));
    return {};
  }

  /// What `is_in_new_folder` was made when the root had nothing there.
  Result<> visit_entry(const std::string& path, bool is_in_new_folder) {
    const auto known = ledger_.bases.find(path);
    const bool is_first = known == ledger_.bases.end();
    if ((!is_first && known->second.hides) || is_within_any(path, ledger_.left_out)) return {};
    if (progress_) progress_("looking for changes", ++seen_, 0);
    const std::string source = ledger_.in_layer(path);
    BW_TRY(const Stamp upper, disk_.stamp(source));
    if (!upper.exists()) return {};
    BW_TRY(const OverlayMarks marks, read_overlay_marks(disk_, source));
    Base& base = ledger_.bases[path];
    if (is_first && !is_in_new_folder) {
      BW_TRY(base, first_base(path, source, upper, marks));
      if (base.twin.stamp.exists() || !base.index_digest.empty()) ledger_.note_mere_copy(path, base);
    }
    base.hides = !upper.is_folder() || marks.is_opaque;
    if (!base.hides) {
      ledger_.open_folders.try_emplace(path, OpenFolder{.is_new = is_first && !base.in_root.is_folder()});
      return {};
    }
    ledger_.open_folders.erase(path);
    erase_beneath(ledger_.open_folders, path);
    erase_beneath(ledger_.mere_copies, path);
    return base.in_root.is_folder() ? record_beneath(path) : Result<>{};
  }

  /// A copy whose original is gone, or older than its original, may be one that the agent moved here. If the
  /// agent has moved nothing, it tells what the other side did.
  Result<> finish() {
    if (orphans_.empty() && unwritten_.empty()) return {};
    BW_TRY(const bool may_have_moved, has_displaced());
    if (may_have_moved) return {};
    for (const std::string& path : orphans_) ledger_.bases[path].is_unknown = true;
    for (const auto& [path, upper] : unwritten_) {
      ledger_.bases[path].in_layer = upper;
      ledger_.note_mere_copy(path, ledger_.bases[path]);
    }
    return {};
  }

  /// Whether the agent has removed or replaced anything of a root, in any call.
  Result<bool> has_displaced() {
    BW_CHECK(ledger_.read_all_bases());
    for (const auto& [path, base] : ledger_.bases) {
      if (!base.hides || !base.in_root.exists()) continue;
      const std::string source = ledger_.in_layer(path);
      BW_TRY(const Stamp upper, disk_.stamp(source));
      if (!upper.exists() || upper.is_folder()) return true;
      BW_TRY(const OverlayMarks marks, read_overlay_marks(disk_, source));
      if (!marks.is_copied_up) return true;
    }
    return false;
  }

  bool is_recent(const Stamp& stamp) const {
    return stamp.exists() && is_changed_since(stamp, ledger_.surveyed);
  }

  Base base_of(const std::string& path, const Stamp& lower) {
    Base base{.in_root = lower, .in_layer = lower, .is_unknown = is_recent(lower)};
    if (!base.is_unknown) {
      if (lower.is_file()) base.index_digest = index_digest(disk_, path);
    } else if (const auto held = held_indexes_.find(path); held != held_indexes_.end()) {
      base.index_digest = index_digest(held->second);
    }
    return base;
  }

  Result<Base> first_base(const std::string& path, const std::string& source, const Stamp& upper,
                          const OverlayMarks& marks) {
    BW_TRY(const Stamp lower, disk_.stamp(path));
    Base base = base_of(path, lower);
    if (!lower.exists() && marks.is_copied_up) {
      BW_TRY(const Stamp parent, disk_.stamp(std::string{parent_path(path)}));
      if (upper.is_folder()) {
        base.is_unknown = true;  // An overlay moves no folder of the root.
      } else if (is_recent(parent) && upper.links == 1) {
        orphans_.push_back(path);
      }
    }
    if (!lower.exists() || !lower.has_type_of(upper)) return base;
    BW_TRY(const Attributes below, read_attributes(disk_, path));
    BW_TRY(const Attributes above, read_attributes(disk_, source));
    if (lower.is_folder()) {
      base.xattrs = below.xattrs;
      if (!base.is_unknown || marks.is_opaque) return base;
      // Entries that others add to a folder are no concern, but its time is no longer the agent's to set.
      base.is_unknown = !above.has_access_of(below);
      base.in_root.modified = kLeaveTimes;
      base.in_layer.modified = upper.modified;
    } else if (above.has_access_of(below) && upper.links <= lower.links) {
      if (are_alike(disk_, source, path)) {
        if (upper.modified == lower.modified) base.in_layer = upper;
        base.twin = {upper, content_digest(disk_, path, lower)};
        base.xattrs = below.xattrs;
      } else if (base.is_unknown && marks.is_copied_up && upper.modified < ledger_.surveyed) {
        unwritten_.emplace_back(path, upper);
      }
    }
    return base;
  }

  Result<> record_beneath(const std::string& folder) {
    return disk_.walk(folder, [&](const std::string& path, const Stamp& lower) -> Result<bool> {
      if (is_within_any(path, ledger_.left_out)) return false;
      if (lower.is_folder()) BW_CHECK(ledger_.read_bases_in(path));
      if (ledger_.bases.contains(path)) return true;
      Base& base = ledger_.bases[path] = base_of(path, lower);
      if (!lower.is_folder()) return true;
      BW_TRY(const Attributes attributes, read_attributes(disk_, path));
      base.xattrs = attributes.xattrs;
      return true;
    });
  }

  Disk& disk_;
  Ledger& ledger_;
  std::int64_t now_;
  const ByPath<Fd>& held_indexes_;
  const Progress& progress_;
  std::uint64_t seen_ = 0;
  Strings orphans_;
  std::vector<std::pair<std::string, Stamp>> unwritten_;
};

/// Removes the folders above a dropped copy that were there only to hold it, and that the root has lost.
Result<> drop_emptied_folders(Disk& disk, Ledger& ledger, const std::string& dropped) {
  for (std::string path{parent_path(dropped)}; !contains(ledger.roots, path);
       path = std::string{parent_path(path)}) {
    BW_TRY(const Stamp lower, disk.stamp(path));
    if (lower.is_folder()) break;
    BW_CHECK(ledger.read_bases_in(parent_path(path)));
    const Base& base = ledger.bases[path];
    const std::string source = ledger.in_layer(path);
    BW_TRY(const Attributes upper, read_attributes(disk, source));
    BW_TRY(const Strings names, disk.list(source));
    if (!names.empty() || !upper.has_access_of({base.in_layer, base.xattrs})) break;
    BW_CHECK(disk.remove(source));
    BW_CHECK(forget_tree(ledger, path));
  }
  return {};
}

}  // namespace

Result<> make_overlay(Disk& disk, Ledger& ledger) {
  for (const Layer& layer : ledger.layers()) {
    BW_TRY(const Attributes root, read_attributes(disk, layer.root));
    BW_CHECK(make_folders(layer.upper));
    BW_CHECK(make_folders(layer.work));
    BW_CHECK(set_attributes(disk, layer.upper, root));
    BW_TRY(const Stamp upper, disk.stamp(layer.upper));
    ledger.bases[layer.root] = {root.stamp, upper, root.xattrs};
    ledger.open_folders[layer.root];
  }
  return {};
}

ByPath<Fd> hold_git_indexes(const Strings& roots) {
  ByPath<Fd> held;
  const auto hold = [&](const std::string& git_dir) {
    const std::string path = git_dir + "/index";
    const auto status = link_status(path);
    if (!status || !S_ISREG(status->st_mode)) return;
    if (Fd file = open_without_links(AT_FDCWD, path.c_str(), O_RDONLY | O_NONBLOCK))
      held[path] = std::move(file);
  };
  constexpr std::size_t kMostHeld = 32;
  for (const std::string& root : roots) {
    hold(root + "/.git");
    if (!exists(root + "/HEAD")) continue;
    hold(root);
    for (const FolderEntry& tree : list_folder(root + "/worktrees")) {
      if (held.size() < kMostHeld) hold(concat(root, "/worktrees/", tree.name));
    }
  }
  return held;
}

Result<> survey_overlay(Disk& disk, Ledger& ledger, std::int64_t now, const ByPath<Fd>& held_indexes,
                        const Progress& progress) {
  return Survey{disk, ledger, now, held_indexes, progress}.run();
}

Result<> drop_outdated_copies(Disk& disk, Ledger& ledger) {
  Strings outdated;
  for (const auto& [path, changed] : ledger.mere_copies) {
    BW_TRY(const Stamp lower, disk.stamp(path));
    if (lower.changed != changed) outdated.push_back(path);
  }
  for (const std::string& path : outdated) {
    BW_CHECK(ledger.read_bases_in(parent_path(path)));
    const std::string source = ledger.in_layer(path);
    BW_TRY(const Stamp upper, disk.stamp(source));
    Base& base = ledger.bases[path];
    if (upper.links > 1 || !is_mere_copy(disk, source, upper, base)) {
      if (!base.index_digest.empty() && index_digest(disk, path) == base.index_digest) continue;
      // The next call won't see the other side's version, so this stays a conflict even if it is taken back.
      base.index_digest.clear();
      base.twin = {};
      ledger.mere_copies.erase(path);
      continue;
    }
    BW_CHECK(disk.remove(source));
    BW_CHECK(forget_tree(ledger, path));
    BW_CHECK(drop_emptied_folders(disk, ledger, path));
  }
  return {};
}

bool is_mere_copy(Disk& disk, const std::string& source, const Stamp& after, const Base& base) {
  if (!after.is_file() && !after.is_link()) return false;
  if (after.is_still(base.in_layer)) return true;
  if (!base.index_digest.empty()) return index_digest(disk, source) == base.index_digest;
  if (!base.twin.stamp.exists() || !is_as_listed(disk, source, after, base.twin)) return false;
  const auto attributes = read_attributes(disk, source);
  return attributes && attributes->xattrs == base.xattrs;
}

}  // namespace blastwall

#include "workspace/transaction/overlay.hpp"

#include <fcntl.h>

#include <cerrno>

#include "base/files.hpp"
#include "base/path.hpp"
#include "workspace/transaction/content.hpp"
#include "workspace/transaction/file_clock.hpp"

namespace blastwall {
namespace {

/// A root is no snapshot, and is looked at only after the agent has changed a path. What was changed in it
/// since the last survey may have been changed after the agent's copy was made, so its base is unknown.
class Survey {
 public:
  Survey(Disk& disk, Ledger& ledger, const ByPath<Fd>& held_indexes)
      : disk_{disk},
        ledger_{ledger},
        held_indexes_{held_indexes},
        earlier_{std::exchange(ledger.bases, {})} {}

  Result<bool> visit(const std::string& path, const std::string& source, const Stamp& upper) {
    if (is_within_any(path, ledger_.left_out)) return false;
    const bool is_hidden = is_within(path, hidden_);
    if (is_hidden) {
      // The ancestor brought the bases of all that was there, so this one had none.
      ledger_.bases.try_emplace(path);
      return true;
    }
    BW_TRY(const OverlayMarks marks, read_overlay_marks(disk_, source));
    Base& base = ledger_.bases[path];
    if (const auto known = earlier_.find(path); known != earlier_.end()) {
      base = known->second;
    } else {
      BW_TRY(base, first_base(path, source, upper, marks));
    }
    const bool hid = std::exchange(base.hides, !upper.is_folder() || marks.is_opaque);
    if (!base.hides) return true;
    hidden_ = path;
    has_displaced_ |= base.in_root.exists() && (upper.is_folder() || !marks.is_copied_up);
    BW_CHECK(record_beneath(path, hid));
    return true;
  }

  /// A copy whose original is gone, or older than its original, may be one that the agent moved here. If the
  /// agent has moved nothing, it tells what the other side did.
  void finish() {
    if (has_displaced_) return;
    for (const std::string& path : orphans_) ledger_.bases[path].is_unknown = true;
    for (const auto& [path, upper] : unwritten_) ledger_.bases[path].in_layer = upper;
  }

 private:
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
      if (upper.modified == lower.modified && are_alike(disk_, source, path)) {
        base.in_layer = upper;
      } else if (base.is_unknown && marks.is_copied_up && upper.modified < ledger_.surveyed) {
        unwritten_.emplace_back(path, upper);
      }
    }
    return base;
  }

  Result<> record_beneath(const std::string& folder, bool is_complete) {
    for (auto known = earlier_.upper_bound(folder);
         known != earlier_.end() && is_within(known->first, folder); ++known) {
      ledger_.bases.insert(*known);
    }
    if (is_complete || !ledger_.bases[folder].in_root.is_folder()) return {};
    return disk_.walk(folder, [&](const std::string& path, const Stamp& lower) -> Result<bool> {
      if (is_within_any(path, ledger_.left_out)) return false;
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
  const ByPath<Fd>& held_indexes_;
  const ByPath<Base> earlier_;
  std::string hidden_;  ///< The latest path that hides all beneath it.
  bool has_displaced_ = false;
  Strings orphans_;
  std::vector<std::pair<std::string, Stamp>> unwritten_;
};

}  // namespace

Result<> make_overlay(Disk& disk, Ledger& ledger) {
  for (const Layer& layer : ledger.layers()) {
    BW_TRY(const Attributes root, read_attributes(disk, layer.root));
    BW_CHECK(make_folders(layer.upper));
    BW_CHECK(make_folders(layer.work));
    BW_CHECK(set_attributes(disk, layer.upper, root));
    BW_TRY(const Stamp upper, disk.stamp(layer.upper));
    ledger.bases[layer.root] = {root.stamp, upper, root.xattrs};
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

Result<> survey_overlay(Disk& disk, Ledger& ledger, const ByPath<Fd>& held_indexes,
                        const Progress& progress) {
  Survey survey{disk, ledger, held_indexes};
  std::uint64_t seen = 0;
  for (const Layer& layer : ledger.layers()) {
    BW_CHECK(disk.walk(layer.upper, [&](const std::string& source, const Stamp& upper) {
      if (progress) progress("looking for changes", ++seen, 0);
      return survey.visit(layer.root + source.substr(layer.upper.size()), source, upper);
    }));
  }
  survey.finish();
  return {};
}

}  // namespace blastwall

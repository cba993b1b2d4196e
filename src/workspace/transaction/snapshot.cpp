#include "workspace/transaction/snapshot.hpp"

#include <fcntl.h>

#include <array>
#include <cerrno>
#include <filesystem>
#include <ranges>

#include "base/path.hpp"
#include "workspace/transaction/content.hpp"
#include "workspace/transaction/copier.hpp"
#include "workspace/transaction/file_clock.hpp"

namespace blastwall {
namespace {

class Snapshot {
 public:
  Snapshot(Disk& disk, Ledger& ledger)
      : disk_{disk},
        ledger_{ledger},
        copier_{disk},
        settled_{ledger.began},
        is_first_{ledger.bases.empty()} {}

  void begin_root(const std::string& root) { root_ = last_seen_ = root; }

  Result<bool> visit(const std::string& path, const Stamp& stamp) {
    if (is_within_any(path, ledger_.left_out)) return false;
    note_unseen_before(path);
    const auto known = ledger_.bases.find(path);
    if (known != ledger_.bases.end() && is_current(known->second, stamp)) return !known->second.is_uncopied;
    // Once the clock has moved on, a write that the copy misses can't leave the stamp as it is.
    if (stamp.changed >= settled_) {
      BW_TRY(settled_, next_file_time(ledger_.folder));
    }
    if (is_first_) return add(path, stamp);
    Result<bool> followed = follow(path, stamp, known == ledger_.bases.end() ? Base{} : known->second);
    return followed || !is_passing(followed.error()) ? followed : false;
  }

  /// Call it after each root.
  Result<> drop_removed() {
    note_unseen_before("");
    const Strings unseen = std::exchange(unseen_, {});
    for (const std::string& path : std::views::reverse(unseen)) {
      // A walk also misses what is in a folder that it can't read.
      const Result<Stamp> stamp = disk_.stamp(path);
      if (stamp && !stamp->exists()) BW_CHECK(withdraw(path));
    }
    return {};
  }

  Result<> finish() {
    BW_CHECK(copier_.finish());
    for (const std::string& path : unfinished_) {
      BW_TRY(ledger_.bases[path].in_layer, disk_.stamp(ledger_.in_layer(path)));
    }
    disk_.relock();
    // From here on, a write to the copy moves its change time.
    return next_file_time(ledger_.folder).map([](std::int64_t) {});
  }

 private:
  static bool is_current(const Base& base, const Stamp& stamp) {
    return !base.is_unknown && (base.in_layer.exists() || base.is_uncopied) && stamp.is_still(base.in_root) &&
           (!stamp.is_folder() || stamp.changed == base.in_root.changed);
  }

  /// A change to one of a file's names moves the change time of the others.
  static bool is_untouched(const Stamp& copy, const Base& base) {
    return base.in_layer.links > 1 ? copy.looks_like(base.in_layer) : copy.is_still(base.in_layer);
  }

  /// The path can't be read, or one of the sides has changed it just now. The next update looks again.
  static bool is_passing(const Failure& failure) {
    return contains(std::array{0, EACCES, EPERM, ENOENT, ENOTDIR, ELOOP, EEXIST}, failure.error_number());
  }

  /// The bases that the walk has skipped on its way to `path` or, if that is empty, to the end of the root.
  void note_unseen_before(const std::string& path) {
    for (auto at = ledger_.bases.upper_bound(last_seen_);
         at != ledger_.bases.end() &&
         (path.empty() ? is_within(at->first, root_) : TreeOrder{}(at->first, path));
         ++at)
      unseen_.push_back(at->first);
    last_seen_ = path;
  }

  Result<bool> follow(const std::string& path, const Stamp& stamp, const Base& base) {
    const std::string copy = ledger_.in_layer(path);
    BW_TRY(const Stamp present, disk_.stamp(copy));
    if (stamp.is_folder() && present.is_folder()) return follow_folder(path, base).map([] { return true; });
    if (are_alike(disk_, path, copy)) return take_attributes(path, stamp).map([] { return false; });
    if (!is_untouched(present, base)) return false;  // The next comparison finds the conflict.
    // A program may hold the file open, and a root is mounted, so an edit in place is made in place.
    const bool is_same_file = path == root_ || stamp.inode == base.in_root.inode;
    if (is_same_file && stamp.is_file() && present.is_file() && rewrite(path, copy))
      return take_attributes(path, stamp).map([] { return false; });
    if (path == root_) return false;
    Strings replaced;
    for (auto at = ledger_.bases.lower_bound(path); at != ledger_.bases.end() && is_within(at->first, path);
         ++at)
      replaced.push_back(at->first);
    for (const std::string& old : std::views::reverse(replaced)) BW_CHECK(withdraw(old));
    return add(path, stamp);
  }

  Result<> follow_folder(const std::string& path, const Base& base) {
    const std::string copy = ledger_.in_layer(path);
    BW_CHECK(disk_.open(path + "/."));
    BW_TRY(const Attributes wanted, read_attributes(disk_, path));
    BW_TRY(const Attributes present, read_attributes(disk_, copy));
    if (base.in_layer.is_folder() && !present.has_access_of({base.in_layer, base.xattrs})) return {};
    BW_CHECK(set_attributes(disk_, copy, wanted));
    BW_TRY(const Stamp in_layer, disk_.stamp(copy));
    ledger_.bases[path] = {wanted.stamp, in_layer, wanted.xattrs};
    return {};
  }

  bool rewrite(const std::string& path, const std::string& copy) {
    const Result<Fd> from = disk_.open(path);
    const Result<Fd> to = disk_.open(copy);
    if (!from || !to) return false;
    disk_.unlock(*to, S_IWUSR);
    std::error_code error;
    std::filesystem::copy_file(path_of(*from), path_of(*to),
                               std::filesystem::copy_options::overwrite_existing, error);
    // Half of the person's version is not a change of the agent's.
    if (error) ledger_.bases[path].in_layer = disk_.stamp(copy).value_or(Stamp{});
    return !error;
  }

  /// For a copy that has the root's content.
  Result<> take_attributes(const std::string& path, const Stamp& stamp) {
    const std::string copy = ledger_.in_layer(path);
    BW_TRY(Attributes wanted, read_attributes(disk_, path));
    wanted.stamp = stamp;
    BW_CHECK(set_attributes(disk_, copy, wanted));
    return record(path, {.in_root = stamp});
  }

  /// Removes the copy of what has left the root, unless the agent has changed it or put something into it.
  Result<> withdraw(const std::string& path) {
    const auto known = ledger_.bases.find(path);
    if (known == ledger_.bases.end()) return {};
    const std::string copy = ledger_.in_layer(path);
    BW_TRY(const Stamp present, disk_.stamp(copy));
    if (present.exists()) {
      if (!is_untouched(present, known->second)) return {};
      BW_TRY(const Disk::Entry entry, disk_.writable_entry(copy));
      if (unlinkat(entry.folder.get(), entry.name.c_str(), present.is_folder() ? AT_REMOVEDIR : 0) != 0 &&
          errno != ENOTEMPTY && errno != ENOENT)
        return fail(errno, "remove", copy);
    }
    ledger_.bases.erase(known);
    return {};
  }

  Result<bool> add(const std::string& path, const Stamp& stamp) {
    const std::string copy = ledger_.in_layer(path);
    Base base{.in_root = stamp};
    const Result<> copied = copy_one(path, copy, base);
    if (copied) return record(path, std::move(base)).map([] { return true; });
    const int cause = copied.error().error_number();
    const bool is_out_of_reach = cause == EACCES || cause == EPERM || cause == ENOENT;
    if (cause != EEXIST) BW_CHECK(disk_.remove(copy));
    if (!is_out_of_reach || path == root_) return tl::unexpected(copied.error());
    if (cause != ENOENT) ledger_.bases[path] = {.in_root = stamp, .is_uncopied = true};
    return false;
  }

  Result<> copy_one(const std::string& path, const std::string& copy, Base& base) {
    if (base.in_root.is_folder()) {
      BW_CHECK(disk_.open(path + "/."));  // It can be searched and listed.
      BW_TRY(Attributes attributes, read_attributes(disk_, path));
      base.xattrs = std::move(attributes.xattrs);
    }
    return copier_.copy(path, base.in_root, copy);
  }

  Result<> record(const std::string& path, Base base) {
    const std::string copy = ledger_.in_layer(path);
    if (base.in_root.is_file()) base.index_digest = index_digest(disk_, copy);
    BW_TRY(base.in_layer, disk_.stamp(copy));
    if (base.in_root.is_folder() || base.in_root.links > 1) unfinished_.push_back(path);
    ledger_.bases[path] = std::move(base);
    return {};
  }

  Disk& disk_;
  Ledger& ledger_;
  Copier copier_;
  std::int64_t settled_;
  bool is_first_;
  std::string root_;
  std::string last_seen_;
  Strings unseen_;
  Strings unfinished_;  ///< Their stamps change with later copies.
};

}  // namespace

Result<> update_snapshot(Disk& disk, Ledger& ledger, const Progress& progress) {
  Snapshot snapshot{disk, ledger};
  std::uint64_t seen = 0;
  const Result<> walked = [&]() -> Result<> {
    for (const std::string& root : ledger.roots) {
      snapshot.begin_root(root);
      BW_CHECK(disk.walk(root, [&](const std::string& path, const Stamp& stamp) {
        if (progress) progress("copying the workspace", ++seen, 0);
        return snapshot.visit(path, stamp);
      }));
      BW_CHECK(snapshot.drop_removed());
    }
    return {};
  }();
  // What was copied before a failure must not look like the agent's work.
  const Result<> finished = snapshot.finish();
  return walked ? finished : walked;
}

}  // namespace blastwall

#include "workspace/transaction/snapshot.hpp"

#include <cerrno>

#include "base/path.hpp"
#include "workspace/transaction/content.hpp"
#include "workspace/transaction/copier.hpp"
#include "workspace/transaction/file_clock.hpp"

namespace blastwall {
namespace {

class Snapshot {
 public:
  Snapshot(Disk& disk, Ledger& ledger)
      : disk_{disk}, ledger_{ledger}, copier_{disk}, settled_{ledger.began} {}

  Result<bool> visit(const std::string& path, const Stamp& stamp) {
    if (is_within_any(path, ledger_.left_out)) return false;
    // Once the clock has moved on, a write that the copy misses can't leave the stamp as it is.
    if (stamp.changed >= settled_) {
      BW_TRY(settled_, next_file_time(ledger_.folder));
    }
    const std::string copy = ledger_.in_layer(path);
    Base base{.in_root = stamp};
    if (const Result<> copied = copy_one(path, copy, base); !copied) {
      const int cause = copied.error().error_number();
      const bool is_out_of_reach = cause == EACCES || cause == EPERM || cause == ENOENT;
      if (!is_out_of_reach || contains(ledger_.roots, path)) return tl::unexpected(copied.error());
      BW_CHECK(disk_.remove(copy));
      if (cause != ENOENT) ledger_.bases[path] = {.in_root = stamp, .is_uncopied = true};
      return false;
    }
    ledger_.bases.emplace_hint(ledger_.bases.end(), path, std::move(base));
    return true;
  }

  Result<> finish() {
    BW_CHECK(copier_.finish());
    for (auto& [path, base] : ledger_.bases) {
      BW_TRY(base.in_layer, disk_.stamp(ledger_.in_layer(path)));
    }
    return {};
  }

 private:
  Result<> copy_one(const std::string& path, const std::string& copy, Base& base) {
    if (base.in_root.is_folder()) {
      BW_CHECK(disk_.open(path + "/."));  // It can be searched and listed.
      BW_TRY(Attributes attributes, read_attributes(disk_, path));
      base.xattrs = std::move(attributes.xattrs);
    }
    BW_CHECK(copier_.copy(path, base.in_root, copy));
    if (base.in_root.is_file()) base.index_digest = index_digest(disk_, copy);
    return {};
  }

  Disk& disk_;
  Ledger& ledger_;
  Copier copier_;
  std::int64_t settled_;
};

}  // namespace

Result<> make_snapshot(Disk& disk, Ledger& ledger, const Progress& progress) {
  Snapshot snapshot{disk, ledger};
  for (const std::string& root : ledger.roots) {
    BW_CHECK(disk.walk(root, [&](const std::string& path, const Stamp& stamp) {
      if (progress) progress("copying the workspace", ledger.bases.size() + 1, 0);
      return snapshot.visit(path, stamp);
    }));
  }
  return snapshot.finish();
}

}  // namespace blastwall

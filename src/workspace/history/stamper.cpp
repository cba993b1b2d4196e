#include "workspace/history/stamper.hpp"

#include <cerrno>

#include "base/path.hpp"
#include "workspace/history/span.hpp"

namespace blastwall::history {

Result<Stamp> Stamper::stamp(const std::string& path) {
  if (!folder_ || parent_path(path) != path_) {
    Result<Disk::Entry> entry = disk.entry(path);
    folder_ = entry ? std::move(entry->folder) : Fd{};
    path_ = parent_path(path);
    id_.reset();
  }
  if (!folder_) return disk.stamp(path);
  Result<Stamp> found = disk.stamp_at(folder_.get(), &path[path.rfind('/') + 1], path);
  // The folder may have been locked again since it was opened.
  return found ? found : disk.stamp(path);
}

Result<Stamp> Stamper::stamp(const Target& target) {
  if (!target.seen) forget();
  for (int attempt = 0; attempt < 2; ++attempt, forget()) {
    BW_TRY(const Stamp found, stamp(target.path));
    if (!target.seen) return found;
    if (!target.exists && folder_ && !id_) id_ = id_of(disk.stamp(folder_, path_).value_or(Stamp{}));
    if (target.seen == (target.exists ? id_of(found) : id_)) return found;
  }
  return fail(ESTALE, "find", target.path);
}

}  // namespace blastwall::history

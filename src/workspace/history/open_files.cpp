#include "workspace/history/open_files.hpp"

#include <fcntl.h>

#include <csignal>

#include "policy/counters.hpp"

namespace blastwall::history {

/// The kernel grants a lease for reading only while there is no writer.
bool may_have_writers(const Fd& file) {
  // Whoever opens it meanwhile causes a signal. The usual one would end this process.
  if (fcntl(file.get(), F_SETSIG, SIGURG) != 0 || fcntl(file.get(), F_SETLEASE, F_RDLCK) != 0) return true;
  fcntl(file.get(), F_SETLEASE, F_UNLCK);
  return false;
}

void OpenFiles::move(FileId file, const std::string& path) {
  if (const auto known = files_.find(file); known != files_.end()) known->second.path = path;
}

void OpenFiles::measure(const Stamp& stamp) {
  const auto known = files_.find(id_of(stamp));
  if (known != files_.end())
    growth_ += left_of(stamp.bytes_used, std::exchange(known->second.bytes_used, stamp.bytes_used));
}

void OpenFiles::measure_some(Stamper& stamper) {
  constexpr std::size_t kFew = 64;
  stamper.forget();
  auto next = files_.upper_bound(measured_);
  for (std::size_t left = std::min(kFew, files_.size()); left > 0; --left, ++next) {
    if (next == files_.end()) next = files_.begin();
    measured_ = next->first;
    measure(stamper.stamp(next->second.path).value_or(Stamp{}));
  }
  stamper.disk.relock();
}

bool OpenFiles::is_still_open(Stamper& stamper, const std::string& path, Stamp& stamp) {
  if (!has(id_of(stamp))) return false;
  Fd file{openat(stamper.folder().get(), &path[path.rfind('/') + 1],
                 O_RDONLY | O_NONBLOCK | O_NOFOLLOW | O_CLOEXEC)};
  if (!file) file = stamper.disk.open(path).value_or(Fd{});
  const bool is_open = may_have_writers(file);
  // The last write may have come just before the file was closed.
  if (const Stamp now = stamper.disk.stamp(file, path).value_or(stamp); id_of(now) == id_of(stamp))
    stamp = now;
  measure(stamp);
  if (!is_open) remove(id_of(stamp));
  return is_open;
}

Strings OpenFiles::paths() const {
  Strings all;
  for (const auto& [id, file] : files_) all.push_back(file.path);
  return all;
}

}  // namespace blastwall::history

#include "workspace/transaction/file_clock.hpp"

#include <fcntl.h>

#include <cerrno>
#include <ctime>

#include "base/files.hpp"

namespace blastwall {
namespace {

std::int64_t nanos_since_epoch(const timespec& time) { return time.tv_sec * kNanosPerSecond + time.tv_nsec; }

}  // namespace

Result<std::int64_t> next_file_time(const std::string& own_folder) {
  constexpr int kMostTries = 20'000;
  constexpr useconds_t kPause = 200;
  BW_TRY(const Fd probe, open_file(own_folder, O_RDONLY | O_DIRECTORY));
  std::int64_t first = 0;
  for (int tries = 0; tries < kMostTries; ++tries) {
    struct stat status{};
    if (futimens(probe.get(), nullptr) != 0 || fstat(probe.get(), &status) != 0) {
      return fail(errno, "touch", own_folder);
    }
    if (tries == 0) first = nanos_since_epoch(status.st_ctim);
    if (nanos_since_epoch(status.st_ctim) != first) return nanos_since_epoch(status.st_ctim);
    if (tries > 0) usleep(kPause);
  }
  return first;
}

bool is_changed_since(const Stamp& stamp, std::int64_t time) {
  const bool has_whole_seconds = stamp.changed % kNanosPerSecond == 0;
  return stamp.changed + (has_whole_seconds ? kNanosPerSecond - 1 : 0) >= time;
}

}  // namespace blastwall

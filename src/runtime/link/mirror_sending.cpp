#include <dirent.h>
#include <fcntl.h>

#include <array>
#include <cerrno>
#include <climits>
#include <memory>
#include <ranges>

#include "base/clock.hpp"
#include "base/files.hpp"
#include "base/limits.hpp"
#include "base/path.hpp"
#include "runtime/link/mirror.hpp"

namespace blastwall::link {
namespace {

std::int64_t nanos_of(const timespec& time) {
  constexpr std::int64_t kFarthest = 9'000'000'000;
  return std::clamp<std::int64_t>(time.tv_sec, -kFarthest, kFarthest) * kNanosPerSecond + time.tv_nsec;
}

/// Files are stamped by a clock that ticks every few milliseconds. A change in the same tick as the last
/// would look like none.
void await_tick_after(std::int64_t stamp) {
  for (int tries = 0; tries < 20; ++tries) {
    timespec now{};
    clock_gettime(CLOCK_REALTIME_COARSE, &now);
    if (nanos_of(now) > stamp) return;
    usleep(1000);
  }
}

std::string mebibytes(std::uint64_t bytes) {
  return std::to_string((bytes + (1U << 20U) - 1) >> 20U) + " MiB";
}

}  // namespace

Mirror::Stamp Mirror::Stamp::of(const struct stat& status) {
  // A folder's times follow its entries, which have stamps of their own.
  if (S_ISDIR(status.st_mode)) return {.mode = status.st_mode};
  return {status.st_mode, status.st_ino, status.st_size, nanos_of(status.st_mtim), nanos_of(status.st_ctim)};
}

const Share* Mirror::share_of(std::string_view path) const {
  for (const Share& share : std::views::reverse(shares_)) {
    if (is_within(path, share.path)) return &share;
  }
  return nullptr;
}

std::string Mirror::local_path(const Share& share, std::string_view path) const {
  return side_ == Side::guest ? std::string{path} : concat(share.source, path.substr(share.path.size()));
}

Result<> Mirror::scan(int parent, const char* name, const std::string& path, Stamps& found) const {
  struct stat status{};
  if (fstatat(parent, name, &status, AT_SYMLINK_NOFOLLOW) != 0) return {};
  if (!S_ISREG(status.st_mode) && !S_ISDIR(status.st_mode) && !S_ISLNK(status.st_mode)) return {};
  if (path.size() >= PATH_MAX || std::ranges::count(path, '/') > kMaxDepth)
    return fail(ENAMETOOLONG, "copy", shorten(path, 200));
  found[path] = Stamp::of(status);
  if (!S_ISDIR(status.st_mode)) return {};
  Fd opened = open_without_links(parent, name, O_RDONLY | O_DIRECTORY);
  const std::unique_ptr<DIR, int (*)(DIR*)> folder{opened ? fdopendir(opened.release()) : nullptr, closedir};
  if (!folder) {
    // What can't be seen has not been removed.
    for (auto old = known_.upper_bound(path + "/"); old != known_.end() && is_within(old->first, path); ++old)
      found.insert(*old);
    return {};
  }
  while (const dirent* child = readdir(folder.get())) {
    if (is_one_of(child->d_name, {".", ".."})) continue;
    const std::string inner = join_path(path, child->d_name);
    const Share* share = share_of(inner);
    if (share->access == Share::Access::none || (share->is_root && share->path == inner)) continue;
    BW_CHECK(scan(dirfd(folder.get()), child->d_name, inner, found));
  }
  return {};
}

Result<> Mirror::send_entry(const std::string& path, const Stamp& stamp, Outbox& outbox, int stream) const {
  const auto pass_on = [&]() -> Result<> {
    if (outbox.size() < kPieceSize || outbox.drain(stream, kTransferPatienceMillis)) return {};
    return fail("the stream was cut", Errno{EPIPE});
  };
  Entry entry{Entry::Type::folder, path, stamp.mode & 0777U, stamp.modified};
  const std::string local = local_path(*share_of(path), path);
  std::array<char, kPieceSize> buffer;
  Fd file;
  if (S_ISLNK(stamp.mode)) {
    const Fd link = open_without_links(AT_FDCWD, local.c_str(), O_PATH | O_NOFOLLOW);
    const ssize_t size = readlinkat(link.get(), "", buffer.data(), PATH_MAX - 1);
    if (size <= 0) return {};
    entry.type = Entry::Type::link;
    entry.target.assign(buffer.data(), static_cast<std::size_t>(size));
  } else if (S_ISREG(stamp.mode)) {
    file = open_without_links(AT_FDCWD, local.c_str(), O_RDONLY | O_NONBLOCK);
    struct stat status{};
    if (fstat(file.get(), &status) != 0 || !S_ISREG(status.st_mode)) return {};  // Unreadable, or gone.
    entry.type = Entry::Type::file;
    entry.size = static_cast<std::uint64_t>(status.st_size);
  }
  outbox.add_record(Kind::entry, entry);
  for (std::uint64_t left = entry.size; left > 0;) {
    const std::size_t wanted = std::min<std::uint64_t>(left, buffer.size());
    const ssize_t count = read(file.get(), buffer.data(), wanted);
    if (count < 0) return fail(errno, "read", path);
    // A file that shrinks meanwhile is padded. Its stamp has changed, so it will be sent again.
    if (count == 0) buffer.fill(0);
    const std::size_t size = count == 0 ? wanted : static_cast<std::size_t>(count);
    outbox.add_frame(Kind::content, {buffer.data(), size});
    left -= size;
    BW_CHECK(pass_on());
  }
  return pass_on();
}

Result<> Mirror::send(int stream, std::uint64_t capacity) {
  Stamps found;
  for (const Share& share : shares_) {
    if (share.is_root && share.access != Share::Access::none) {
      const std::string local = local_path(share, share.path);
      const Fd parent =
          open_without_links(AT_FDCWD, std::string{parent_path(local)}.c_str(), O_PATH | O_DIRECTORY);
      BW_CHECK(scan(parent.get(), std::string{file_name(local)}.c_str(), share.path, found));
    }
  }
  std::uint64_t bytes = 0;
  std::int64_t latest = 0;
  for (const auto& [path, stamp] : found) {
    bytes += static_cast<std::uint64_t>(stamp.size);
    latest = std::max(latest, stamp.changed);
  }
  if (bytes > capacity) {
    return fail(concat("the workspace and the granted paths hold ", mebibytes(bytes),
                       ", and the guest has room for ", mebibytes(capacity)),
                Errno{EFBIG});
  }
  await_tick_after(latest);

  Outbox outbox;
  for (const auto& [path, stamp] : std::views::reverse(known_)) {
    const auto now = found.find(path);
    if (now == found.end() || (now->second.mode & S_IFMT) != (stamp.mode & S_IFMT))
      outbox.add_record(Kind::entry, Entry{Entry::Type::removed, path});
  }
  for (const auto& [path, stamp] : found) {
    const auto before = known_.find(path);
    if (before == known_.end() || before->second != stamp) BW_CHECK(send_entry(path, stamp, outbox, stream));
  }
  outbox.add_frame(Kind::done);
  if (!outbox.drain(stream, kTransferPatienceMillis)) return fail("the stream was cut", Errno{EPIPE});
  known_ = std::move(found);
  return {};
}

}  // namespace blastwall::link

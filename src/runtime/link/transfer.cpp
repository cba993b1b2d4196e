// Reads a transfer of files, which may come from a guest that lies.
#include <cerrno>
#include <climits>

#include "base/limits.hpp"
#include "base/path.hpp"
#include "runtime/link/mirror.hpp"

namespace blastwall::link {
namespace {

constexpr std::uint64_t kFolderBytes = 4096;
constexpr std::size_t kMostEntries = 1'000'000;
constexpr std::size_t kMostPathBytes = std::size_t{256} << 20;

bool is_name(std::string_view text) {
  return !text.empty() && text.size() < PATH_MAX && text.find('\0') == std::string_view::npos;
}

}  // namespace

bool is_sound(const Entry& entry) {
  const std::string& path = entry.path;
  const bool is_link = entry.type == Entry::Type::link;
  return is_name(path) && path.starts_with('/') && path != "/" && normalize_path(path) == path &&
         std::ranges::count(path, '/') <= kMaxDepth && entry.type <= Entry::Type::link &&
         (is_link ? is_name(entry.target) : entry.target.empty()) &&
         (entry.type == Entry::Type::file || entry.size == 0);
}

Result<std::optional<Entry>> read_entry(Inbox& inbox, int stream) {
  BW_TRY(const Frame frame, inbox.await(stream, kTransferPatienceMillis));
  if (frame.kind == Kind::done) return std::nullopt;
  if (frame.kind == Kind::failed) return fail(printable(shorten(frame.payload, 500)));
  std::optional<Entry> entry = frame.kind == Kind::entry ? frame.as<Entry>() : std::nullopt;
  if (!entry || !is_sound(*entry)) return fail("an entry among the files makes no sense");
  return entry;
}

Result<> read_content(const Entry& entry, Inbox& inbox, int stream,
                      const std::function<Result<>(std::string_view)>& take) {
  for (std::uint64_t left = entry.size; left > 0;) {
    BW_TRY(const Frame frame, inbox.await(stream, kTransferPatienceMillis));
    if (frame.kind != Kind::content || frame.payload.empty() || frame.payload.size() > left)
      return fail("a file's content doesn't match its size");
    left -= frame.payload.size();
    BW_CHECK(take(frame.payload));
  }
  return {};
}

Result<std::uint64_t> stage(Inbox& inbox, int stream, int file, std::uint64_t budget) {
  Outbox staged;
  const auto store = [&](std::size_t threshold) -> Result<> {
    if (staged.size() < threshold || staged.drain(file, 0)) return {};
    return fail(errno == EDQUOT ? ENOSPC : errno, "keep", "the guest's files in the state folder");
  };
  std::uint64_t bytes = 0;
  std::size_t path_bytes = 0;
  for (std::size_t count = 0; count < kMostEntries && path_bytes < kMostPathBytes; ++count) {
    BW_TRY(const std::optional<Entry> entry, read_entry(inbox, stream));
    if (!entry) {
      staged.add_frame(Kind::done);
      return store(0).map([&] { return bytes; });
    }
    const std::uint64_t room =
        entry->type == Entry::Type::folder ? kFolderBytes : entry->size + entry->target.size();
    if (room > budget - bytes) return fail("the files pass the cap on bytes", Errno{EDQUOT});
    bytes += room;
    path_bytes += entry->path.size() + entry->target.size();
    staged.add_record(Kind::entry, *entry);
    BW_CHECK(store(kPieceSize));
    BW_CHECK(read_content(*entry, inbox, stream, [&](std::string_view piece) {
      staged.add_frame(Kind::content, piece);
      return store(kPieceSize);
    }));
  }
  return fail("the call changed more than a million paths");
}

}  // namespace blastwall::link

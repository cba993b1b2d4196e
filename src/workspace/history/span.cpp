#include "workspace/history/span.hpp"

#include <fcntl.h>
#include <sys/file.h>

#include <cerrno>

#include "base/files.hpp"
#include "workspace/transaction/codec.hpp"

namespace blastwall::history {

void fields(auto& codec, After& after) {
  codec(after.time, after.stamp, after.stamp.born, after.effect, after.is_provisional, after.stays_open,
        after.is_doubtful, after.stands_for.inode, after.stands_for.born);
}
void fields(auto& codec, Entry& entry) {
  codec(entry.path, entry.time, entry.before, entry.before.stamp.born, entry.is_background);
}
void fields(auto& codec, Version& version) {
  codec(version.time, version.stamp, version.stamp.born, version.kind, version.name);
}

namespace {

constexpr std::string_view kFormat = "blastwall-history ";
constexpr std::string_view kMagic = "blastwall-history 1\n";
constexpr const char* kJournal = "/changes";

/// Each item is framed by its length, so that one which was cut short is seen to be. A power cut leaves
/// zeros.
enum class Item { none, entry, version, after, end };

template <class... Parts>
std::string framed(const Parts&... parts) {
  Encoder body;
  body(parts...);
  Encoder frame;
  frame(body.take());
  return frame.take();
}

bool lock(const Fd& journal, int kind) { return flock(journal.get(), kind | LOCK_NB) == 0; }

}  // namespace

std::int64_t next_moment() {
  thread_local std::int64_t last = 0;
  const auto now = std::chrono::nanoseconds{std::chrono::system_clock::now().time_since_epoch()};
  return last = std::max(last + 1, now.count());
}

Result<Span> Span::create(const std::string& folder) {
  Span span{folder};
  BW_TRY(span.journal_, open_file(folder + kJournal, O_WRONLY | O_CREAT | O_EXCL));
  while (flock(span.journal_.get(), LOCK_EX) != 0) {
    if (errno != EINTR) return fail(errno, "lock", folder + kJournal);
  }
  span.unsaved_ = kMagic;
  return span;
}

Result<> Span::load(const Fd& journal) {
  struct statx status{};
  if (statx(journal.get(), "", AT_EMPTY_PATH, STATX_MTIME, &status) == 0)
    written_at_ = nanos_of(status.stx_mtime);
  BW_TRY(const std::string content, read_all(journal, folder_ + kJournal, SIZE_MAX - 1));
  if (!content.starts_with(kMagic)) {
    if (!content.starts_with(kFormat) || kMagic.starts_with(content)) return {};
    return fail(concat(folder_, " is from a later release of blastwall; use that release"));
  }
  for (Decoder frames{std::string_view{content}.substr(kMagic.size())};;) {
    size_ = static_cast<off_t>(content.size() - frames.bytes_left());
    std::string bytes;
    frames(bytes);
    Decoder decoder{bytes};
    Item item{};
    Entry entry;
    Version version;
    std::size_t index = 0;
    After after;
    decoder(item);
    if (item == Item::entry) decoder(entry);
    if (item == Item::version) decoder(version);
    if (item == Item::after) decoder(index, after);
    if (item == Item::none || !decoder.is_complete()) return {};
    if (item == Item::entry) entries_.push_back(std::move(entry));
    is_closed_ = item == Item::end;
    if (item == Item::version) versions_.push_back(std::move(version));
    if (item == Item::after && index < entries_.size()) entries_[index].after = after;
  }
}

Result<std::optional<Span>> Span::read(const std::string& folder) {
  const Result<Fd> journal = open_file(folder + kJournal, O_RDONLY);
  if (!journal && journal.error().error_number() == ENOENT) return std::nullopt;
  if (!journal) return tl::unexpected(journal.error());
  Span span{folder};
  BW_CHECK(span.load(*journal));
  return span;
}

Result<std::optional<Span>> Span::take_over(const std::string& folder) {
  Span span{folder};
  span.journal_ = open_file(folder + kJournal, O_RDWR).value_or(Fd{});
  if (!lock(span.journal_, LOCK_EX)) return std::nullopt;
  BW_CHECK(span.load(span.journal_));
  // Its writer may be about to take the lock.
  if (span.entries_.empty()) return std::nullopt;
  return span;
}

bool Span::has_writer(const std::string& folder) {
  const Result<Fd> journal = open_file(folder + kJournal, O_RDONLY);
  return journal && !lock(*journal, LOCK_SH);
}

/// The journal goes first, so that a span is never read without its versions.
void Span::remove(const std::string& folder) {
  unlink((folder + kJournal).c_str());
  static_cast<void>(Disk{}.remove(folder));
}

std::size_t Span::add(Entry entry) {
  unsaved_ += framed(Item::entry, entry);
  entries_.push_back(std::move(entry));
  return entries_.size() - 1;
}

void Span::add(Version version) {
  unsaved_ += framed(Item::version, version);
  versions_.push_back(std::move(version));
}

void Span::settle(std::size_t entry, const After& after) {
  unsaved_ += framed(Item::after, entry, after);
  entries_[entry].after = after;
}

void Span::close() { unsaved_ += framed(Item::end); }

/// What a full disk cut short is written again from its start by the next try.
Result<> Span::save() {
  for (std::size_t done = 0; done < unsaved_.size();) {
    const ssize_t size =
        pwrite(journal_.get(), &unsaved_[done], unsaved_.size() - done, size_ + static_cast<off_t>(done));
    if (size < 0 && errno != EINTR) return fail(errno, "write", folder_ + kJournal);
    done += static_cast<std::size_t>(std::max<ssize_t>(size, 0));
  }
  size_ += std::ssize(unsaved_);
  unsaved_.clear();
  return {};
}

}  // namespace blastwall::history

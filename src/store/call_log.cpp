#include "store/call_log.hpp"

#include <sys/file.h>
#include <sys/resource.h>
#include <sys/uio.h>

#include <cerrno>

#include "base/clock.hpp"
#include "base/files.hpp"
#include "base/path.hpp"
#include "store/redaction.hpp"

namespace blastwall {
namespace {

// Up to which size a log takes each sort of record. A flood of names leaves room for calls, and a flood of
// calls for what a person does.
constexpr std::uint64_t kRoomForNames = std::uint64_t{48} << 20U;
constexpr std::uint64_t kRoomForCalls = std::uint64_t{60} << 20U;
constexpr std::uint64_t kRoomForEvents = std::uint64_t{64} << 20U;

constexpr std::size_t kFewestPathsNamed = 20;
constexpr std::size_t kMostHostsInARow = 1000;
constexpr std::size_t kLongestRemark = 1000;

template <class Duration>
std::uint64_t in_micros(Duration duration) {
  return static_cast<std::uint64_t>(std::chrono::duration_cast<std::chrono::microseconds>(duration).count());
}

/// A write past `ulimit -f` would kill the process.
std::uint64_t largest_file() {
  rlimit limit{RLIM_INFINITY, RLIM_INFINITY};
  getrlimit(RLIMIT_FSIZE, &limit);
  return limit.rlim_cur;
}

/// One write, so that no other process's record can land inside it.
Result<> append_line(const Fd& file, std::string_view line, const std::string& path) {
  const iovec whole{const_cast<char*>(line.data()), line.size()};
  const ssize_t written = pwritev2(file.get(), &whole, 1, 0, RWF_APPEND);
  if (std::cmp_equal(written, line.size())) return {};
  return fail(written < 0 ? errno : ENOSPC, "write", path);
}

Result<Fd> open_or_create_log(const std::string& path) {
  Result<Fd> file = open_file(path, O_RDWR | O_CREAT);
  if (file || file.error().error_number() != ENOENT) return file;
  BW_CHECK(make_folders(std::string{parent_path(path)}));
  return open_file(path, O_RDWR | O_CREAT);
}

/// Returns the latest call's number, raised by `step` and to `least`. It also gives a new file its header.
Result<std::uint64_t> advance_header(const Fd& file, const std::string& path, std::uint64_t step,
                                     std::uint64_t least = 0) {
  if (largest_file() < kLogHeaderSize) return fail(EFBIG, "write", path);
  while (flock(file.get(), LOCK_EX) != 0) {
    if (errno != EINTR) return fail(errno, "lock", path);
  }
  Result<std::uint64_t> latest =
      read_log_header(file, path).and_then([&](std::optional<std::uint64_t> read) -> Result<std::uint64_t> {
        const std::uint64_t number = std::max(read.value_or(0) + step, least);
        const std::string header = log_header(number);
        if (pwrite(file.get(), header.data(), header.size(), 0) != static_cast<ssize_t>(header.size()))
          return fail(errno, "write", path);
        return number;
      });
  flock(file.get(), LOCK_UN);  // A fork may have a copy of the descriptor.
  return latest;
}

bool has_room(const Fd& file, std::size_t bytes, std::uint64_t limit) {
  return static_cast<std::uint64_t>(lseek(file.get(), 0, SEEK_END)) + bytes <=
         std::min(limit, largest_file());
}

void redact_and_sort(Strings& paths, const Redactor& redactor) {
  for (std::string& path : paths) path = redactor.text(path);
  std::ranges::sort(paths);
  paths.erase(std::ranges::unique(paths).begin(), paths.end());
}

}  // namespace

void RunningCall::end(std::optional<int> exit_code, const std::string& why) {
  if (!file_) return;
  const CallEnded ended{call_, in_micros(Clock::now() - started_at_), exit_code.has_value(),
                        exit_code.value_or(0), shorten(why, kLongestRemark)};
  const std::string line = log_line(ended);
  if (has_room(file_, line.size(), kRoomForEvents)) static_cast<void>(append_line(file_, line, "the log"));
  file_.reset();
}

CallLog::CallLog(const std::string& state_dir, const std::string& run_id)
    : path_{join_path(log_folder(state_dir), run_id)} {}

std::uint64_t CallLog::latest_call() const {
  const auto file = open_file(path_, O_RDONLY);
  return file ? read_log_header(*file, path_).value_or(std::nullopt).value_or(0) : 0;
}

off_t CallLog::size() const {
  const auto status = link_status(path_);
  return status ? status->st_size : 0;
}

ProxyNews CallLog::proxy_news(off_t earlier_size) const {
  constexpr std::size_t kLongestLineOfHost = 4096;
  if (earlier_size > 0 && size() == earlier_size) return {};
  const auto file = open_file(path_, O_RDONLY);
  if (!file || lseek(file->get(), earlier_size, SEEK_SET) < 0) return {.may_have_refusals = true};
  const std::string added = read_all(*file, path_, kRoomForEvents).value_or("");
  ProxyNews news;
  for (const std::string_view line : split(added, '\n')) {
    const auto record = line.size() <= kLongestLineOfHost ? log_record_in(line) : std::nullopt;
    if (!record) continue;
    if (const auto* host = std::get_if<HostContacted>(&*record)) news.may_have_refusals |= host->is_refused;
    if (const auto* host = std::get_if<HostUnreached>(&*record)) news.unreached.insert(host->cause);
  }
  return news;
}

Result<Fd> CallLog::open_with_room(std::size_t bytes, std::uint64_t limit) const {
  BW_TRY(Fd file, open_or_create_log(path_));
  BW_TRY(const auto header, read_log_header(file, path_));
  if (!header) BW_CHECK(advance_header(file, path_, 0));
  if (!has_room(file, bytes, limit)) return fail("the run's log is full; start a new run");
  return file;
}

bool CallLog::append(std::string_view record, std::uint64_t limit) const {
  const auto file = open_with_room(record.size(), limit);
  return file && append_line(*file, record, path_);
}

void CallLog::create() const { [[maybe_unused]] const auto file = open_with_room(0, kRoomForEvents); }

std::uint64_t CallLog::add_call(CallDecided call) const {
  call.detail = shorten(call.detail, kLongestRemark);
  const auto file = open_or_create_log(path_);
  const auto latest = file ? advance_header(*file, path_, call.call == 0 ? 1 : 0, call.call) : fail("");
  if (!latest) return call.call;
  if (call.call == 0) call.call = *latest;
  // A call without a record keeps its number, by which a reader knows that it is missing.
  const std::string line = log_line(call);
  if (has_room(*file, line.size(), kRoomForCalls)) static_cast<void>(append_line(*file, line, path_));
  return call.call;
}

Result<RunningCall> CallLog::start(std::uint64_t call) const {
  const std::string line =
      log_line(CallStarted{call, in_micros(std::chrono::system_clock::now().time_since_epoch())});
  BW_TRY(Fd file, open_with_room(line.size(), kRoomForCalls));
  if (call == 0) return fail(concat(path_, " couldn't be written when the call was judged"));
  const struct flock running = lock_of_call(call, F_RDLCK);
  if (fcntl(file.get(), F_OFD_SETLK, &running) != 0) return fail(errno, "lock", path_);
  BW_CHECK(append_line(file, line, path_));
  return RunningCall{std::move(file), call};
}

void CallLog::add_changes(std::uint64_t call, Strings changed, Strings unkept, Strings removed) const {
  if (changed.empty() && unkept.empty()) return;
  const Redactor redactor{Json{}};
  redact_and_sort(changed, redactor);
  redact_and_sort(unkept, redactor);
  redact_and_sort(removed, redactor);
  PathsChanged record{call, PackedPaths::of(changed), PackedPaths::of(unkept)};
  std::string lines = log_line(record);
  if (!removed.empty()) lines += log_line(PathsRemoved{call, PackedPaths::of(removed)});
  if (append(lines, kRoomForNames)) return;
  record.unnamed = changed.size() - std::min(changed.size(), kFewestPathsNamed);
  changed.resize(changed.size() - record.unnamed);
  record.changed = PackedPaths::of(changed);
  append(log_line(record), kRoomForCalls);
}

void CallLog::add_wanted_hosts(std::uint64_t call, Strings hosts) const {
  append(log_line(HostsWanted{call, std::move(hosts)}), kRoomForNames);
}

void CallLog::add_event(LogEvent kind, const std::string& text, std::vector<std::uint64_t> calls) const {
  const std::string remark = shorten(Redactor{Json{}}.text(text), kLongestRemark);
  append(log_line(EventHappened{kind, timestamp_now(), remark, std::move(calls)}), kRoomForEvents);
}

void HostLog::add(const std::string& host, bool is_refused) {
  add_once(HostContacted{Redactor{Json{}, secrets_}.text(host), is_refused});
}

void HostLog::add_unreached(const std::string& cause) {
  add_once(HostUnreached{shorten(Redactor{Json{}, secrets_}.text(cause), kLongestRemark)});
}

void HostLog::add_once(const LogRecord& record) {
  const std::string line = log_line(record);
  const std::scoped_lock lock{mutex_};
  const auto size = static_cast<std::uint64_t>(log_.size());
  if (std::exchange(expected_size_, size) != size) added_.clear();
  if (added_.size() >= kMostHostsInARow || !added_.insert(line).second) return;
  if (log_.append(line, kRoomForNames)) expected_size_ += line.size();
}

}  // namespace blastwall

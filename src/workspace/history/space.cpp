#include "workspace/history/space.hpp"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/mman.h>

#include <cerrno>
#include <map>

#include "base/files.hpp"
#include "base/path.hpp"
#include "base/timestamp.hpp"
#include "policy/counters.hpp"
#include "workspace/history/span.hpp"
#include "workspace/transaction/shelf.hpp"

namespace blastwall::history {
namespace {

using std::chrono::hours;

/// An open run that has changed nothing for so long counts as abandoned.
constexpr hours kLongestSilence{24};
constexpr std::chrono::seconds kPauseAfterFailure{5};
/// Beyond what is needed, this part of the limit is freed, so that the next search is far off.
constexpr std::uint64_t kSpareDivisor = 5;

struct RunHistory {
  std::string id;
  std::string last_time;
  Strings folders;
  std::uint64_t bytes = 0;
};

std::string time_before(hours age) {
  return Catalog::time_of(
      timestamp_of(std::chrono::floor<std::chrono::microseconds>(std::chrono::system_clock::now()) - age));
}

/// The one that changed nothing for the longest comes first.
std::vector<RunHistory> runs_in(const std::string& state_dir) {
  std::map<std::string, RunHistory> by_id;
  for (const Catalog& catalog : Catalog::all_in(state_dir)) {
    for (SpanName& span : catalog.spans()) {
      RunHistory& run = by_id[span.run_id];
      run.id = span.run_id;
      run.last_time = std::max(run.last_time, span.time);
      run.folders.push_back(std::move(span.folder));
    }
  }
  std::vector<RunHistory> runs;
  runs.reserve(by_id.size());
  for (auto& [id, run] : by_id) runs.push_back(std::move(run));
  std::ranges::sort(runs, {}, &RunHistory::last_time);
  return runs;
}

std::uint64_t bytes_in(const RunHistory& run) {
  std::uint64_t bytes = 0;
  Disk disk;
  for (const std::string& folder : run.folders) {
    static_cast<void>(disk.walk(folder, [&](const std::string&, const Stamp& stamp) {
      bytes += stamp.bytes_used;
      return true;
    }));
  }
  return bytes;
}

bool drop(const RunHistory& run) {
  if (std::ranges::any_of(run.folders, Span::has_writer)) return false;
  std::ranges::for_each(run.folders, Span::remove);
  return true;
}

std::uint64_t drop_output(const RunHistory& run) {
  std::uint64_t freed = 0;
  for (const std::string& folder : run.folders) {
    for (const FolderEntry& entry : list_folder(folder)) {
      const std::string path = join_path(folder, entry.name);
      const auto status = entry.name.starts_with(kOutputPrefix) ? link_status(path) : std::nullopt;
      if (status && unlink(path.c_str()) == 0) freed += static_cast<std::uint64_t>(status->st_blocks) * 512;
    }
  }
  return freed;
}

}  // namespace

Result<Space> Space::open(const Setup& setup) {
  const std::string top = setup.state_dir + "/history";
  BW_CHECK(make_folders(top));
  const std::string path = top + "/usage-1";
  BW_TRY(const Fd file, open_file(path, O_RDWR | O_CREAT));
  // On a full disk, a write to a page with no block would be a fatal signal.
  if (const int error =
          lseek(file.get(), 0, SEEK_END) > 0 ? 0 : posix_fallocate(file.get(), 0, sizeof(Usage)))
    return fail(error, "write", path);
  void* memory = mmap(nullptr, sizeof(Usage), PROT_READ | PROT_WRITE, MAP_SHARED, file.get(), 0);
  if (memory == MAP_FAILED) return fail(errno, "map", path);
  return Space{setup, {static_cast<Usage*>(memory), [](Usage* usage) { munmap(usage, sizeof *usage); }}};
}

bool Space::take(std::uint64_t bytes) {
  if (usage_->bytes.fetch_add(bytes) + bytes <= setup_->most_bytes) return true;
  give_back(bytes);
  return false;
}

void Space::give_back(std::uint64_t bytes) {
  std::uint64_t before = usage_->bytes;
  while (!usage_->bytes.compare_exchange_weak(before, left_of(before, bytes))) {
  }
}

bool Space::make_room(std::uint64_t bytes, bool disk_is_full) {
  if (bytes > setup_->most_bytes || Clock::now() < next_search_) return false;
  const Result<Lock> turn = Lock::take(Catalog::top_in(setup_->state_dir), LOCK_EX);
  std::vector<RunHistory> runs = runs_in(setup_->state_dir);
  std::uint64_t total = 0;
  for (RunHistory& run : runs) total += run.bytes = bytes_in(run);
  const std::uint64_t most = left_of(disk_is_full ? total : setup_->most_bytes, bytes);
  const std::uint64_t wanted = left_of(most, setup_->most_bytes / kSpareDivisor);
  const std::uint64_t found = total;
  const std::string abandoned = time_before(kLongestSilence);
  std::vector<const RunHistory*> live;
  for (const RunHistory& run : runs) {
    if (total <= wanted) break;
    const bool is_live = run.id == setup_->run_id || (run.last_time > abandoned && setup_->is_open(run.id));
    if (!is_live && drop(run)) {
      total -= run.bytes;
    } else {
      live.push_back(&run);
    }
  }
  for (const RunHistory* run : live) {
    if (total > wanted) total = left_of(total, drop_output(*run));
  }
  usage_->bytes = total;
  const bool has_room = total <= most && (!disk_is_full || total < found);
  if (!has_room) next_search_ = Clock::now() + kPauseAfterFailure;
  return has_room;
}

bool Space::is_due_for_trimming() {
  const std::int64_t hour =
      std::chrono::floor<hours>(std::chrono::system_clock::now()).time_since_epoch().count();
  return usage_->trimmed_at != hour && usage_->trimmed_at.exchange(hour) != hour;
}

void Space::drop_what_is_too_old() {
  constexpr std::uint64_t kBeyondAnyAge = 10'000;
  const std::string oldest = time_before(std::chrono::days{std::min(setup_->most_days, kBeyondAnyAge)});
  for (const RunHistory& run : runs_in(setup_->state_dir)) {
    if (run.last_time >= oldest) break;
    const std::uint64_t bytes = bytes_in(run);
    if (run.id != setup_->run_id && drop(run)) give_back(bytes);
  }
}

}  // namespace blastwall::history

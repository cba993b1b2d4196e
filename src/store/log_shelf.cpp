#include "store/log_shelf.hpp"

#include <cerrno>
#include <ctime>

#include "base/files.hpp"
#include "base/hash.hpp"
#include "base/path.hpp"
#include "base/timestamp.hpp"
#include "store/log_records.hpp"
#include "store/rows.hpp"

namespace blastwall {
namespace {

constexpr std::time_t kSecondsBetweenExpiries = 3600;
constexpr std::time_t kLogLifeSeconds = std::time_t{30} * 24 * 3600;
constexpr std::uint64_t kRoomForAllLogs = std::uint64_t{512} << 20U;
constexpr std::uint64_t kBytesPerBlock = 512;
/// A line feed and an id for each of 1,000 runs.
constexpr off_t kRecentBytes = off_t{37} * 1000;

std::string lists_folder(const std::string& state_dir) { return log_folder(state_dir) + "/workspaces-1"; }

std::string list_of(const std::string& state_dir, std::string_view workspace) {
  return join_path(lists_folder(state_dir), sha256_hex(workspace));
}

off_t start_of_recent(const Fd& list) {
  return std::max<off_t>(lseek(list.get(), 0, SEEK_END) - kRecentBytes, 0);
}

struct ShelvedLog {
  std::string run_id;
  std::string written_at;
  std::uint64_t bytes = 0;
};

/// Those of the runs that have one, the oldest first.
std::vector<ShelvedLog> logs_of(const std::string& state_dir, const std::vector<std::string_view>& runs) {
  std::vector<ShelvedLog> logs;
  for (const std::string_view id : runs) {
    const auto status = is_uuid(id) ? link_status(join_path(log_folder(state_dir), id)) : std::nullopt;
    if (status)
      logs.push_back({std::string{id}, timestamp_of(*status),
                      static_cast<std::uint64_t>(status->st_blocks) * kBytesPerBlock});
  }
  std::ranges::stable_sort(logs, {}, &ShelvedLog::written_at);
  return logs;
}

std::vector<ShelvedLog> logs_listed_in(const std::string& state_dir, const std::string& path) {
  const auto list = open_file(path, O_RDONLY | O_NONBLOCK);
  if (!list || lseek(list->get(), start_of_recent(*list), SEEK_SET) < 0) return {};
  const std::string text = read_all(*list, path, 2 * kRecentBytes).value_or("");
  return logs_of(state_dir, split(text, '\n'));
}

bool is_run_live(const std::string& state_dir, const std::string& id) {
  return std::ranges::any_of(std::array{Reach::local, Reach::shared}, [&](Reach reach) {
    const auto run = RunFile::open(state_dir, id, reach);
    return run && !is_over(**run);
  });
}

/// The age of an empty file tells when the next expiry is due.
bool take_turn_to_expire(const std::string& state_dir) {
  const std::string stamp = log_folder(state_dir) + "/last-expiry";
  const auto status = link_status(stamp);
  if (status && std::abs(std::time(nullptr) - status->st_mtime) < kSecondsBetweenExpiries) return false;
  const auto file = open_file(stamp, O_WRONLY | O_CREAT);
  return file && futimens(file->get(), nullptr) == 0;
}

}  // namespace

void shelve_log(const std::string& state_dir, const std::string& run_id, const std::string& workspace) {
  if (take_turn_to_expire(state_dir)) expire_logs(state_dir);
  const auto open_list = [&] {
    return open_file(list_of(state_dir, workspace), O_WRONLY | O_APPEND | O_CREAT);
  };
  Result<Fd> list = open_list();
  if (!list && make_folders(lists_folder(state_dir))) list = open_list();
  // The line feed comes first, so that a torn id can't spoil the next.
  [[maybe_unused]] const bool is_written = list && write_all(list->get(), "\n" + run_id);
}

Strings recent_runs_at(const std::string& state_dir, std::string_view folder) {
  for (;; folder = parent_path(folder)) {
    Strings runs;
    for (ShelvedLog& log : logs_listed_in(state_dir, list_of(state_dir, folder)))
      runs.push_back(std::move(log.run_id));
    if (!runs.empty() || folder.size() <= 1) return runs;
  }
}

void expire_logs(const std::string& state_dir) {
  const std::vector<FolderEntry> entries = list_folder(log_folder(state_dir));
  std::vector<std::string_view> names(entries.size());
  std::ranges::transform(entries, names.begin(), &FolderEntry::name);
  const std::vector<ShelvedLog> logs = logs_of(state_dir, names);
  std::uint64_t bytes = 0;
  for (const ShelvedLog& log : logs) bytes += log.bytes;
  const std::string too_old =
      timestamp_of(std::chrono::sys_seconds{std::chrono::seconds{std::time(nullptr) - kLogLifeSeconds}});
  for (const ShelvedLog& log : logs) {
    if (log.written_at >= too_old && bytes <= kRoomForAllLogs) break;
    // A run that goes on would number its calls from 1 again.
    if (is_run_live(state_dir, log.run_id)) continue;
    if (unlink(join_path(log_folder(state_dir), log.run_id).c_str()) == 0) bytes -= log.bytes;
  }
  tidy_log_lists(state_dir);
}

void tidy_log_lists(const std::string& state_dir) {
  for (const FolderEntry& entry : list_folder(lists_folder(state_dir))) {
    const std::string path = join_path(lists_folder(state_dir), entry.name);
    const auto status = link_status(path);
    // A run is listed before its log is made.
    const bool is_settled = status && std::time(nullptr) - status->st_mtime >= kSecondsBetweenExpiries;
    if (is_settled && logs_listed_in(state_dir, path).empty()) {
      unlink(path.c_str());
    } else if (const auto list = open_file(path, O_WRONLY | O_NONBLOCK); list && start_of_recent(*list) > 0) {
      // A hole frees the old part, and unlike a new file loses no id that is being added.
      fallocate(list->get(), FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, 0, start_of_recent(*list));
    }
  }
}

}  // namespace blastwall

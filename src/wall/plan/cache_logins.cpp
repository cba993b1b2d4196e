#include "wall/plan/cache_logins.hpp"

#include <ctime>

#include "base/files.hpp"
#include "base/hash.hpp"
#include "base/path.hpp"
#include "base/proc_reading.hpp"

namespace blastwall::wall {
namespace {

/// pip has the request's headers after the reply's body.
constexpr off_t kSearchedTail = off_t{64} << 10;
constexpr std::uint64_t kRecordsForEachSecond = 4;
constexpr std::uint64_t kMostSecondsBetweenSearches = 3600;

bool has_authorization(std::string_view text) {
  constexpr std::string_view kHeader = "authorization";
  constexpr std::size_t kStartOfValue = 12;
  for (std::size_t at = text.find(kHeader); at != kNowhere; at = text.find(kHeader, at + 1)) {
    const std::string_view value = text.substr(at + kHeader.size(), kStartOfValue);
    if (value.find("basic ") != kNowhere || value.find("bearer ") != kNowhere) return true;
  }
  return false;
}

struct LoginSearch {
  const Cache& cache;
  time_t since = 0;  ///< Of older files, those in `known` hold a login.
  Strings known;
  Strings found;
  std::uint64_t records = 0;

  void search(const std::string& part) {
    for (const FolderEntry& entry : list_folder(join_path(cache.folder, part))) {
      std::string name = join_path(part, entry.name);
      if (entry.is_folder) {
        search(name);
        continue;
      }
      ++records;
      const std::string path = join_path(cache.folder, name);
      const auto status = link_status(path);
      if (status && (status->st_ctime < since ? contains(known, name) : records_login(cache, path)))
        found.push_back(std::move(name));
    }
  }
};

}  // namespace

bool records_login(const Cache& cache, const std::string& path) {
  if (!cache.is_among_records(path) || path.ends_with(".body")) return false;
  const auto file = open_file(path, O_RDONLY | O_NONBLOCK | O_NOFOLLOW);
  struct stat status{};
  if (!file || fstat(file->get(), &status) != 0 || !S_ISREG(status.st_mode)) return false;
  const off_t size = std::min(status.st_size, kSearchedTail);
  std::string tail(static_cast<std::size_t>(size), '\0');
  return pread(file->get(), tail.data(), tail.size(), status.st_size - size) != size ||
         has_authorization(lowercase(tail));
}

/// The list's first line has the folder's inode and its count of records. Its time is that of the search.
Strings find_recorded_logins(const Cache& cache, const struct stat& users, const std::string& shelf) {
  const std::string list = concat(shelf, "/logins-", sha256_hex(cache.folder).substr(0, 32));
  const std::string label = concat(std::to_string(users.st_ino), " ");
  const time_t now = time(nullptr);
  const auto searched = link_status(list);
  const std::string before = read_file(list, std::size_t{64} << 20).value_or("");
  LoginSearch logins{cache};
  if (searched && searched->st_mtime <= now && before.starts_with(label)) {
    const std::vector<std::string_view> lines = split(before, '\n');
    logins.known.assign(lines.begin() + 1, lines.end());
    const std::uint64_t pause =
        std::min(number_after(lines[0], " ") / kRecordsForEachSecond, kMostSecondsBetweenSearches);
    if (std::cmp_less(now - searched->st_mtime, pause)) return std::move(logins.known);
    logins.since = searched->st_mtime - 1;
  }
  for (const std::string_view folder : split(cache.kind.records, ' ')) logins.search(std::string{folder});
  const std::string after = concat(label, std::to_string(logins.records), "\n", join(logins.found, "\n"));
  const std::array<timespec, 2> times{{{0, UTIME_OMIT}, {now, 0}}};
  if (after == before || replace_file(list, after)) utimensat(AT_FDCWD, list.c_str(), times.data(), 0);
  return std::move(logins.found);
}

}  // namespace blastwall::wall

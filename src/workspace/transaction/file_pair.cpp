#include "workspace/transaction/file_pair.hpp"

#include <cerrno>

#include "base/files.hpp"
#include "base/path.hpp"
#include "workspace/transaction/content.hpp"

namespace blastwall {
namespace {

constexpr std::size_t kLargestShown = std::size_t{32} << 20;
constexpr std::ptrdiff_t kMostLines = 1'000'000;

Result<std::string> read_side(Disk& disk, const std::string& path, const Stamp& stamp) {
  if (stamp.is_link()) return disk.link_target(path);
  if (!stamp.is_file()) return "";
  BW_TRY(const Fd file, disk.open(path));
  return read_all(file, path, kLargestShown);
}

bool is_binary(std::string_view content) {
  return content.find('\0') != std::string_view::npos || std::ranges::count(content, '\n') > kMostLines;
}

}  // namespace

Result<FilePair> read_pair(const Change& change) {
  Disk disk;
  const std::string& earlier = change.earlier ? *change.earlier : change.path;
  const auto unread = [&] {
    return FilePair{.form = FilePair::Form::unread,
                    .differs = !have_same_content(disk, earlier, change.source)};
  };
  const auto is_large = [](const Stamp& stamp) { return stamp.is_file() && stamp.size > kLargestShown; };
  if (is_large(change.before) || is_large(change.after)) return unread();
  if ((has_content(change.before) && earlier.empty()) || (has_content(change.after) && change.source.empty()))
    return FilePair{.form = FilePair::Form::unread, .differs = true};
  FilePair pair;
  const auto read_both = [&]() -> Result<> {
    BW_TRY(pair.before, read_side(disk, earlier, change.before));
    BW_TRY(pair.after, read_side(disk, change.source, change.after));
    return {};
  };
  if (const Result<> read = read_both(); !read) {
    // A live process may have removed it since.
    if (read.error().error_number() == EACCES || read.error().error_number() == ENOENT) return unread();
    return tl::unexpected(read.error());
  }
  if (is_binary(pair.before) || is_binary(pair.after)) pair.form = FilePair::Form::binary;
  pair.differs = pair.before != pair.after;
  return pair;
}

std::string shown_path(std::string_view path, std::string_view workspace) {
  std::string shown;
  for (; workspace.size() > 1 && !is_within(path, workspace); workspace = parent_path(workspace))
    shown += "../";
  path.remove_prefix(std::min(path.size(), workspace.size() > 1 ? workspace.size() + 1 : 1));
  shown += path;
  if (shown.ends_with('/')) shown.pop_back();
  return shown.empty() ? "." : shown;
}

bool is_git_data(std::string_view shown) {
  return shown.starts_with(".git/") || shown.find("/.git/") != std::string_view::npos;
}

std::string_view type_name(const Stamp& stamp) {
  switch (stamp.mode & S_IFMT) {
    case S_IFREG:
      return "file";
    case S_IFDIR:
      return "folder";
    case S_IFLNK:
      return "link";
    case S_IFIFO:
      return "fifo";
    case S_IFSOCK:
      return "socket";
    default:
      return "device";
  }
}

std::string octal_permissions(const Stamp& stamp) {
  std::string digits;
  for (const unsigned shift : {9U, 6U, 3U, 0U}) digits += static_cast<char>('0' + (stamp.mode >> shift & 7U));
  return digits;
}

std::string_view kind_of(const Change& change) {
  if (!change.after.exists()) return "removed";
  return change.before.exists() ? "modified" : "added";
}

}  // namespace blastwall

#include "runtime/firecracker/building/tree.hpp"

#include <fcntl.h>
#include <linux/openat2.h>
#include <sys/sendfile.h>
#include <sys/syscall.h>

#include <array>
#include <cerrno>
#include <filesystem>
#include <map>

#include "base/files.hpp"
#include "base/path.hpp"
#include "base/proc_reading.hpp"

namespace blastwall::firecracker {
namespace {

namespace fs = std::filesystem;

constexpr std::uint64_t kMostBytes = std::uint64_t{32} << 30U;
constexpr std::uint64_t kMostEntries = 2'000'000;
constexpr std::size_t kLongestPath = 2048;
constexpr std::string_view kWhiteout = ".wh.";
constexpr std::string_view kOpaque = ".wh..wh..opq";

std::string rooted(std::string_view path) { return normalize_path(concat("/", path)); }

Result<> write_file(const std::string& place, const Member& member) {
  BW_TRY(const Fd file, open_file(place, O_WRONLY | O_CREAT | O_EXCL));
  BW_CHECK(member.copy_to(file.get()));
  // Python takes its compiled files for stale if their sources' times differ.
  const std::array<timespec, 2> times{{{member.modified_seconds, 0}, {member.modified_seconds, 0}}};
  if (fchmod(file.get(), member.is_executable ? 0755 : 0644) != 0 || futimens(file.get(), times.data()) != 0)
    return fail(errno, "write", place);
  return {};
}

Result<> copy_file(const std::string& path, int to) {
  BW_TRY(const Fd from, open_file(path, O_RDONLY | O_NOFOLLOW | O_NONBLOCK));
  ssize_t count = 1;
  while (count > 0) count = sendfile(to, from.get(), nullptr, std::size_t{1} << 30U);
  return count == 0 ? Result<>{} : fail(errno, "copy", path);
}

bool make_open_folder(const std::string& place) {
  return mkdir(place.c_str(), 0) == 0 && chmod(place.c_str(), 0755) == 0;
}

}  // namespace

Result<Tree> Tree::at(const std::string& folder) {
  make_open_folder(folder);
  BW_TRY(Fd root, open_file(folder, O_PATH | O_DIRECTORY));
  return Tree{folder, std::move(root)};
}

std::optional<std::string> Tree::find(const std::string& path) const {
  open_how how{.flags = O_PATH | O_CLOEXEC, .resolve = RESOLVE_IN_ROOT};
  Fd found;
  do {  // A rename anywhere on the host makes the kernel ask for another try.
    found = Fd{syscall(SYS_openat2, root_.get(), path.c_str(), &how, sizeof how)};
  } while (!found && errno == EAGAIN);
  std::error_code error;
  std::string place = fs::read_symlink(path_through_proc(found).c_str(), error);
  return !error && is_within(place, folder_) ? std::optional{std::move(place)} : std::nullopt;
}

Result<> Tree::count(std::uint64_t size) {
  bytes_ += std::min(size, kMostBytes + 1);
  if (++entries_ <= kMostEntries && bytes_ <= kMostBytes) return {};
  return fail("an image holds at most 32 GiB and 2,000,000 files");
}

/// Returns where the folder really is.
Result<std::string> Tree::make_way(const std::string& path) {
  if (auto found = find(path)) return std::move(*found);
  if (path == "/") return fail(concat("can't look into ", folder_, "; this needs Linux 5.6 and /proc"));
  BW_TRY(const std::string parent, make_way(std::string{parent_path(path)}));
  BW_CHECK(count(0));
  std::string place = join_path(parent, file_name(path));
  if (!make_open_folder(place)) return fail(errno, "make the image's folder", shorten(path, 200));
  return place;
}

Result<> Tree::add(const Member& member) {
  if (member.path.size() > kLongestPath) return fail("this path is too long: " + shorten(member.path, 200));
  const std::string path = rooted(member.path);
  BW_CHECK(count(member.size));
  if (path == "/" || member.type == Member::Type::other) return {};
  BW_TRY(const std::string parent, make_way(std::string{parent_path(path)}));
  const std::string place = join_path(parent, file_name(path));
  if (const auto status = link_status(place)) {
    if (member.type == Member::Type::folder && S_ISDIR(status->st_mode)) return {};
    BW_CHECK(remove_tree(place));
  }
  if (member.type == Member::Type::file) return write_file(place, member);
  bool is_made = false;
  if (member.type == Member::Type::hard_link) {
    const std::string target = rooted(member.target);
    const auto folder = find(std::string{parent_path(target)});
    is_made = folder && ::link(join_path(*folder, file_name(target)).c_str(), place.c_str()) == 0;
  } else {
    is_made = member.type == Member::Type::folder ? make_open_folder(place)
                                                  : symlink(member.target.c_str(), place.c_str()) == 0;
  }
  return is_made ? Result<>{} : fail(errno, "make the image's", shorten(path, 200));
}

Result<> Tree::add_folder(const std::string& source) {
  std::map<std::pair<dev_t, ino_t>, std::string> first_names;
  std::error_code error;
  std::string path = source;
  for (fs::recursive_directory_iterator entry{source, error}, end; !error && entry != end;
       entry.increment(error)) {
    path = entry->path();
    const auto status = link_status(path);
    if (!status) return fail(errno, "read", path);
    Member member{.path = path.substr(source.size()),
                  .is_executable = (status->st_mode & 0111U) != 0,
                  .modified_seconds = status->st_mtime,
                  .copy_to = [&](int to) { return copy_file(path, to); }};
    if (S_ISDIR(status->st_mode)) {
      member.type = Member::Type::folder;
    } else if (S_ISLNK(status->st_mode)) {
      member.type = Member::Type::link;
      member.target = fs::read_symlink(path, error);
    } else if (S_ISREG(status->st_mode)) {
      const auto [first, is_first] = first_names.try_emplace({status->st_dev, status->st_ino}, member.path);
      member.type = is_first ? Member::Type::file : Member::Type::hard_link;
      member.target = first->second;
      member.size = is_first ? static_cast<std::uint64_t>(status->st_size) : 0;
    }
    BW_CHECK(add(member));
  }
  return error ? fail(error.value(), "read", path) : Result<>{};
}

Result<> Tree::white_out(const Member& member) const {
  const std::string path = rooted(member.path);
  const std::string_view name = file_name(path);
  const auto folder = name.starts_with(kWhiteout) ? find(std::string{parent_path(path)}) : std::nullopt;
  if (!folder) return {};
  for (const FolderEntry& entry :
       name == kOpaque ? list_folder(*folder)
                       : std::vector{FolderEntry{std::string{name.substr(kWhiteout.size())}}}) {
    if (is_one_of(entry.name, {"", ".", ".."})) return fail("this is no whiteout: " + shorten(path, 200));
    if (const std::string place = join_path(*folder, entry.name); link_status(place))
      BW_CHECK(remove_tree(place));
  }
  return {};
}

Result<> Tree::add_layer(const std::string& archive, std::string_view name) {
  // Whiteouts come first, wherever they stand: they hide nothing of their own layer.
  if (entries_ > 0) {
    Tree tally{folder_, {}};
    BW_CHECK(read_tar(archive, name, [&](const Member& member) {
      return tally.count(member.size).and_then([&] { return white_out(member); });
    }));
  }
  return read_tar(archive, name, [&](const Member& member) {
    return file_name(rooted(member.path)).starts_with(kWhiteout) ? count(member.size) : add(member);
  });
}

}  // namespace blastwall::firecracker

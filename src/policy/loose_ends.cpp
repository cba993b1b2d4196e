#include "policy/loose_ends.hpp"

#include <fcntl.h>
#include <sys/file.h>

#include <cerrno>

#include "base/files.hpp"
#include "base/hash.hpp"
#include "base/path.hpp"
#include "policy/file_version.hpp"
#include "policy/scratch_folder.hpp"

namespace blastwall {
namespace {

std::string folder_in(const std::string& state_dir) { return state_dir + "/loose-ends-1"; }

/// False if it is to be tried again.
bool remove_one(LooseEnds::Kind kind, const std::string& path) {
  if (kind == LooseEnds::Kind::scratch_folder) return remove_scratch_folder(path).has_value();
  const auto status = link_status(path);
  if (kind == LooseEnds::Kind::folder) return !status || remove_tree(path).has_value();
  if (status && (kind == LooseEnds::Kind::draft || (S_ISREG(status->st_mode) && status->st_size == 0)))
    static_cast<void>(put_version(path, {}));
  return true;
}

}  // namespace

Result<> LooseEnds::add(Kind kind, const std::string& path) {
  // Until it is locked, another call may take it for a dead process's, and remove it.
  for (struct stat status{}; !list_ || (fstat(list_.get(), &status) == 0 && status.st_nlink == 0);) {
    BW_CHECK(make_folders(folder_in(state_dir_)));
    path_ = join_path(folder_in(state_dir_), new_uuid());
    BW_TRY(list_, open_file(path_, O_WRONLY | O_CREAT | O_APPEND));
    flock(list_.get(), LOCK_EX);
  }
  if (!write_all(list_.get(), static_cast<char>(kind) + path + '\0')) return fail(errno, "write", path_);
  return {};
}

void LooseEnds::forget() {
  if (list_) unlink(path_.c_str());
  list_.reset();
}

void remove_loose_ends(const std::string& state_dir) {
  for (const FolderEntry& entry : list_folder(folder_in(state_dir))) {
    const std::string path = join_path(folder_in(state_dir), entry.name);
    const Result<Fd> list = open_file(path, O_RDONLY);
    if (!list || flock(list->get(), LOCK_EX | LOCK_NB) != 0 || !exists(path)) continue;
    std::string text = read_all(*list, path, SIZE_MAX - 1).value_or("");
    text.resize(text.rfind('\0') + 1);
    bool is_done = true;
    for (const std::string_view line : split(text, '\0'))
      is_done &= remove_one(static_cast<LooseEnds::Kind>(line[0]), std::string{line.substr(1)});
    if (is_done) unlink(path.c_str());
  }
}

}  // namespace blastwall

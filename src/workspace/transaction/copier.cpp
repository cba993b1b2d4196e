#include "workspace/transaction/copier.hpp"

#include <fcntl.h>
#include <linux/fs.h>
#include <sys/ioctl.h>
#include <sys/sendfile.h>

#include <cerrno>

namespace blastwall {
namespace {

/// False with errno set.
bool copy_content(const Fd& source, const Fd& target) {
  const off_t size = lseek(source.get(), 0, SEEK_END);
  if (size <= 0) return size == 0;
  if (ioctl(target.get(), FICLONE, source.get()) == 0) return true;
  off_t at = 0;
  while (at < size) {
    const off_t data = lseek(source.get(), at, SEEK_DATA);
    if (data < 0) return errno == ENXIO && ftruncate(target.get(), size) == 0;
    const off_t hole = lseek(source.get(), data, SEEK_HOLE);
    if (hole < 0 || lseek(target.get(), data, SEEK_SET) < 0) return false;
    for (at = data; at < hole;) {
      const ssize_t sent = sendfile(target.get(), source.get(), &at, hole - at);
      if (sent == 0) return true;  // It has shrunk, which its stamp will show.
      if (sent < 0 && errno != EINTR) return false;
    }
  }
  return true;
}

}  // namespace

Result<bool> Copier::link(const std::string& from, const std::string& to) {
  BW_TRY(const Disk::Entry source, disk_.entry(from));
  BW_TRY(const Disk::Entry target, disk_.writable_entry(to));
  if (linkat(source.folder.get(), source.name.c_str(), target.folder.get(), target.name.c_str(), 0) == 0)
    return true;
  if (errno == EXDEV || errno == EPERM || errno == EMLINK) return false;
  return fail(errno, "write", to);
}

Result<> Copier::create(const std::string& from, const Stamp& stamp, const std::string& to) {
  BW_TRY(const Disk::Entry target, disk_.writable_entry(to));
  const int folder = target.folder.get();
  const char* name = target.name.c_str();
  if (stamp.is_file()) {
    const Fd file{openat(folder, name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, S_IRUSR | S_IWUSR)};
    if (!file) return fail(errno, "write", to);
    BW_TRY(const Fd source, disk_.open(from));
    if (!copy_content(source, file)) return fail(errno, "write", to);
  } else if (stamp.is_link()) {
    BW_TRY(const std::string text, disk_.link_target(from));
    if (symlinkat(text.c_str(), folder, name) != 0) return fail(errno, "write", to);
  } else if (stamp.is_folder()) {
    if (mkdirat(folder, name, S_IRWXU) != 0) return fail(errno, "write", to);
  } else if (mknodat(folder, name, stamp.mode & S_IFMT, stamp.device_number) != 0) {
    return fail(errno, "write", to);
  }
  return {};
}

Result<> Copier::copy(const std::string& from, const Stamp& stamp, const std::string& to) {
  const bool is_shared = stamp.links > 1 && !stamp.is_folder();
  if (const auto earlier = first_copies_.find({stamp.device, stamp.inode});
      is_shared && earlier != first_copies_.end()) {
    BW_TRY(const bool is_linked, link(earlier->second, to));
    if (is_linked) return {};
  }
  BW_TRY(Attributes attributes, read_attributes(disk_, from));
  attributes.stamp = stamp;
  if (is_shared) first_copies_[{stamp.device, stamp.inode}] = to;
  return make(std::move(attributes), from, to);
}

Result<> Copier::make(Attributes attributes, const std::string& from, const std::string& to) {
  BW_CHECK(create(from, attributes.stamp, to));
  copies_.push_back(to);
  if (!attributes.stamp.is_folder()) return set_attributes(disk_, to, attributes);
  folders_.emplace_back(to, std::move(attributes));
  return {};
}

Result<> Copier::copy_tree(const std::string& from, const std::string& to) {
  return disk_.walk(from, [&](const std::string& path, const Stamp& stamp) {
    return copy(path, stamp, to + path.substr(from.size())).map([] { return true; });
  });
}

Result<> Copier::finish() {
  for (; !folders_.empty(); folders_.pop_back()) {
    BW_CHECK(set_attributes(disk_, folders_.back().first, folders_.back().second));
  }
  return {};
}

}  // namespace blastwall

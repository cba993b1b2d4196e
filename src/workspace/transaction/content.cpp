#include "workspace/transaction/content.hpp"

#include <algorithm>
#include <cerrno>

#include "base/files.hpp"
#include "base/hash.hpp"
#include "base/path.hpp"
#include "workspace/transaction/git_index.hpp"

namespace blastwall {
namespace {

constexpr std::size_t kLargestDigested = std::size_t{16} << 20;
constexpr std::size_t kLargestIndex = std::size_t{256} << 20;
constexpr std::size_t kBlockSize = std::size_t{1} << 16;

off_t next_data(const Fd& file, off_t from, off_t size) {
  const off_t found = lseek(file.get(), from, SEEK_DATA);
  if (found >= 0) return found;
  return errno == ENXIO ? size : from;
}

bool have_same_bytes(const Fd& one, const Fd& other, off_t size) {
  std::string left(std::min<std::size_t>(size, kBlockSize), '\0');
  std::string right = left;
  for (off_t at = 0; (at = std::min(next_data(one, at, size), next_data(other, at, size))) < size;) {
    const ssize_t count = pread(one.get(), left.data(), left.size(), at);
    if (count <= 0 || pread(other.get(), right.data(), count, at) != count) return false;
    if (left.compare(0, count, right, 0, count) != 0) return false;
    at += count;
  }
  return true;
}

}  // namespace

bool are_alike(Disk& disk, const std::string& one, const std::string& other) {
  const auto mode_of = [&](const std::string& path) { return disk.stamp(path).value_or(Stamp{}).mode; };
  return mode_of(one) == mode_of(other) && have_same_content(disk, one, other);
}

bool have_same_content(Disk& disk, const std::string& one, const std::string& other) {
  const Stamp left = disk.stamp(one).value_or(Stamp{});
  const Stamp right = disk.stamp(other).value_or(Stamp{});
  if (!left.exists() || left.is_folder() || !left.has_type_of(right) || left.size != right.size) return false;
  if (left.is_link()) {
    const auto target = disk.link_target(one);
    return target && *target == disk.link_target(other).value_or("");
  }
  if (!left.is_file()) return left.device_number == right.device_number;
  const auto left_file = disk.open(one);
  const auto right_file = disk.open(other);
  return left_file && right_file && have_same_bytes(*left_file, *right_file, static_cast<off_t>(left.size));
}

std::string index_digest(const Fd& file) {
  std::string header(12, '\0');
  if (pread(file.get(), header.data(), header.size(), 0) != 12 || !header.starts_with("DIRC")) return "";
  lseek(file.get(), 0, SEEK_SET);
  const std::string index = read_all(file, "index", kLargestIndex).value_or("");
  const auto staged = staged_in(index);
  return staged ? sha256_hex(*staged) : "";
}

std::string index_digest(Disk& disk, const std::string& path) {
  if (file_name(path) != "index") return "";
  const auto file = disk.open(path);
  return file ? index_digest(*file) : "";
}

bool stage_the_same(Disk& disk, const std::string& path, const std::string& one, const std::string& other) {
  if (file_name(path) != "index") return false;
  const auto digest_of = [&](const std::string& version) {
    const auto file = disk.open(version);
    return file ? index_digest(*file) : "";
  };
  const std::string staged = digest_of(one);
  return !staged.empty() && staged == digest_of(other);
}

std::string content_digest(Disk& disk, const std::string& path, const Stamp& stamp) {
  if (stamp.is_link()) return disk.link_target(path).value_or("");
  if (!stamp.is_file()) return "";
  if (std::string staged = index_digest(disk, path); !staged.empty()) return staged;
  if (stamp.size > kLargestDigested) return "";
  return disk.open(path)
      .and_then([&](const Fd& file) { return read_all(file, path, kLargestDigested); })
      .map(sha256_hex)
      .value_or("");
}

}  // namespace blastwall

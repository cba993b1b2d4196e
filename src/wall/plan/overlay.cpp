#include "wall/plan/overlay.hpp"

#include <fcntl.h>

#include <cerrno>
#include <charconv>

#include "base/files.hpp"
#include "base/path.hpp"
#include "base/text.hpp"

namespace blastwall::wall {
namespace {

/// /proc/self/mountinfo writes some characters as a backslash and three octal digits.
std::string unescaped(std::string_view path) {
  std::string text;
  for (std::size_t at = 0; at < path.size(); ++at) {
    char letter = path[at];
    if (letter == '\\' && at + 3 < path.size()) {
      std::from_chars(&path[at + 1], &path[at + 3] + 1, letter, 8);
      at += 3;
    }
    text += letter;
  }
  return text;
}

tl::unexpected<Failure> no_overlay(std::string cause) { return fail(std::move(cause), Fault::no_overlay); }

}  // namespace

Result<Strings> mount_points() {
  constexpr std::size_t kMountPointField = 4;
  BW_TRY(const Fd table, open_file("/proc/self/mountinfo", O_RDONLY));
  BW_TRY(const std::string text, read_all(table, "the table of mounts", std::size_t{64} << 20));
  Strings points;
  for (const std::string_view line : split(text, '\n')) {
    const std::vector<std::string_view> fields = split(line, ' ');
    if (fields.size() > kMountPointField) points.push_back(unescaped(fields[kMountPointField]));
  }
  return points;
}

bool has_mount_beneath(const std::string& root, const Strings& points) {
  return std::ranges::any_of(
      points, [&](const std::string& point) { return point != root && is_within(point, root); });
}

Result<> prepare_overlay(const Layer& layer) {
  const auto root = link_status(layer.root);
  if (!root) return fail(errno, "read", layer.root);
  BW_TRY(const Strings points, mount_points());
  if (has_mount_beneath(layer.root, points)) return no_overlay("something is mounted beneath " + layer.root);
  if (is_within(layer.upper, layer.root)) return no_overlay("the state folder is inside " + layer.root);
  if (geteuid() != 0 && (root->st_uid != geteuid() || root->st_gid != getegid()))
    return no_overlay(layer.root + " has another owner or group");
  // A volatile overlay leaves a mark here, which stops the next.
  if (link_status(layer.work + "/work")) BW_CHECK(remove_tree(layer.work + "/work"));
  // Root's sandbox stands for the owner of each mount's top folder, which must be the same in all layers.
  for (const std::string& folder : {std::string{parent_path(layer.upper)}, layer.work}) {
    if (geteuid() == 0 && lchown(folder.c_str(), root->st_uid, root->st_gid) != 0)
      return fail(errno, "set the owner of", folder);
  }
  return {};
}

}  // namespace blastwall::wall

#include "wall/plan/overlay.hpp"

#include <fcntl.h>

#include <cerrno>

#include "base/files.hpp"
#include "base/path.hpp"
#include "base/text.hpp"

namespace blastwall::wall {
namespace {

/// As /proc/self/mountinfo spells a path.
std::string escaped(std::string_view path) {
  std::string text;
  for (const char c : path) {
    const std::size_t special = std::string_view{" \t\n\\"}.find(c);
    constexpr std::array<const char*, 4> kEscapes{"\\040", "\\011", "\\012", "\\134"};
    text += special == std::string_view::npos ? std::string(1, c) : kEscapes[special];
  }
  return text;
}

Result<bool> has_mount_beneath(const std::string& root) {
  constexpr std::size_t kMountPointField = 4;
  BW_TRY(const Fd table, open_file("/proc/self/mountinfo", O_RDONLY));
  BW_TRY(const std::string text, read_all(table, "the table of mounts", std::size_t{64} << 20));
  const std::string start = escaped(root) + "/";
  return std::ranges::any_of(split(text, '\n'), [&](std::string_view line) {
    const std::vector<std::string_view> fields = split(line, ' ');
    return fields.size() > kMountPointField && fields[kMountPointField].starts_with(start);
  });
}

tl::unexpected<Failure> no_overlay(std::string cause) { return fail(std::move(cause), Fault::no_overlay); }

}  // namespace

Result<> prepare_overlay(const Layer& layer) {
  const auto root = link_status(layer.root);
  if (!root) return fail(errno, "read", layer.root);
  BW_TRY(const bool has_mount, has_mount_beneath(layer.root));
  if (has_mount) return no_overlay("something is mounted beneath " + layer.root);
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

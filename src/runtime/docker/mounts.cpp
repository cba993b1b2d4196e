#include "runtime/docker/mounts.hpp"

#include <fcntl.h>

#include <cerrno>
#include <charconv>
#include <set>

#include "base/files.hpp"
#include "base/path.hpp"

namespace blastwall::docker {
namespace {

using link::Share;

Result<Strings> host_mount_points() {
  BW_TRY(const Fd file, open_file("/proc/self/mounts", O_RDONLY));
  BW_TRY(const std::string table, read_all(file, "the list of mounts", std::size_t{64} << 20U));
  Strings points;
  for (const std::string_view line : split(table, '\n')) {
    std::string_view rest = line.substr(line.find(' ') + 1);
    rest = rest.substr(0, rest.find(' '));
    for (std::string& point = points.emplace_back(); !rest.empty();) {
      auto byte = static_cast<unsigned char>(rest.front());
      const std::size_t length = byte == '\\' && rest.size() >= 4 ? 4 : 1;
      if (length > 1) std::from_chars(rest.data() + 1, rest.data() + length, byte, 8);
      point += static_cast<char>(byte);
      rest.remove_prefix(length);
    }
  }
  return points;
}

class Planner {
 public:
  explicit Planner(const ContainerFolder& container_folder) : container_folder_{container_folder} {}

  /// An engine follows links with its own rights, so no source may have one.
  Result<> add_share(const Share& share) {
    if (share.path == "/tmp") return fail("a container needs a /tmp of its own; grant a folder beneath it");
    if (share.access == Share::Access::none)
      return exists(share.source) ? cover(share.path, share.is_folder) : Result<>{};
    if (exists(share.source) && resolve_path(share.source) == share.source) {
      mounts_[share.path] = {share.source, share.access == Share::Access::write};
    } else if (share.is_root) {
      return fail(concat(printable(share.source), " has gone or become a link; start a new run"));
    }
    return {};
  }

  Result<> cover(const std::string& path, bool covers_folder) {
    const std::string source = concat(container_folder_.path(), "/cover-", std::to_string(covers_.size()));
    covers_.insert(source);
    mounts_[path] = {source, false};
    return make_node(source, covers_folder);
  }

  /// Whoever reaches the socket has the engine's rights.
  Result<> hide(const std::string& socket) {
    const std::string* above = mount_above(socket);
    return above != nullptr && exists(source_of(socket, *above)) ? cover(socket, false) : Result<>{};
  }

  /// Before Docker 25, and in Podman, what is mounted beneath a read-only mount stays writable.
  Result<> seal_mounts_beneath() {
    BW_TRY(const Strings points, host_mount_points());
    for (const std::string& point : points) {
      const std::string* above = mount_above(point);
      if (above != nullptr && !mounts_[*above].is_writable && exists(source_of(point, *above)))
        mounts_.try_emplace(point, Mount{source_of(point, *above), false});
    }
    return {};
  }

  void add_private(const std::string& path) {
    if (mount_above(path) == nullptr) mounts_.try_emplace(path, Mount{});
  }

  Result<> replace_volume(const std::string& path) {
    add_private(path);
    if (mounts_.contains(path)) return {};
    const std::string& above = *mount_above(path);
    const std::string source = source_of(path, above);
    if (!is_folder(source) || resolve_path(source) != source) {
      return fail(concat("the image has a volume at ", printable(path), ", inside ", printable(above),
                         "; make that folder, or choose another --image"));
    }
    mounts_[path] = {source, mounts_[above].is_writable};
    return {};
  }

  /// The working folder must exist even in a tier that shows only parts of it, and a write to the rest must
  /// fail, not vanish.
  Result<> ensure(const std::string& folder) {
    const bool holds_private = std::ranges::any_of(mounts_, [&](const auto& entry) {
      return entry.second.source.empty() && is_within(entry.first, folder);
    });
    if (holds_private || mount_above(folder) != nullptr) return {};
    BW_CHECK(cover(folder, true));
    listable_ = mounts_[folder].source;
    return {};
  }

  /// A cover is read-only, so the places of the mounts on it are made here.
  Result<Mounts> finish() {
    for (const auto& [path, mount] : mounts_) {
      const std::string* above = mount_above(std::string{parent_path(path)});
      if (above != nullptr && covers_.contains(mounts_[*above].source))
        BW_CHECK(make_node(source_of(path, *above), mount.source.empty() || is_folder(mount.source)));
    }
    for (const std::string& folder : folders_)
      chmod(folder.c_str(), !listable_.empty() && is_within(folder, listable_) ? 0555 : 0111);
    mounts_[kInnerFolder] = {container_folder_.shown_folder(), false};
    return std::move(mounts_);
  }

 private:
  /// The path of the nearest mount at or above this one, if that is from the host.
  const std::string* mount_above(std::string_view path) const {
    for (; path != "/" && !path.empty(); path = parent_path(path)) {
      if (const auto found = mounts_.find(std::string{path}); found != mounts_.end())
        return found->second.source.empty() ? nullptr : &found->first;
    }
    return nullptr;
  }

  std::string source_of(const std::string& path, const std::string& above) const {
    return mounts_.at(above).source + path.substr(above.size());
  }

  Result<> make_node(const std::string& path, bool makes_folder) {
    if (exists(path)) return {};
    BW_CHECK(make_node(std::string{parent_path(path)}, true));
    if (!makes_folder) return open_file(path, O_WRONLY | O_CREAT, 0).map([](const Fd&) {});
    folders_.push_back(path);
    return make_folders(path);
  }

  const ContainerFolder& container_folder_;
  Mounts mounts_;
  std::set<std::string> covers_;
  Strings folders_;
  std::string listable_;
};

}  // namespace

Result<Mounts> plan_mounts(const machines::Order& order, const MountWishes& wishes) {
  Planner planner{wishes.container_folder};
  for (const Share& share : order.shares) {
    // The run's scratch folder is closed to all but the caller. The agent then makes one in /tmp.
    if (wishes.is_as_caller || share.path != order.policy.scratch) BW_CHECK(planner.add_share(share));
  }
  BW_CHECK(planner.hide(resolve_path(wishes.engine_socket)));
  BW_CHECK(planner.seal_mounts_beneath());
  for (const char* folder : {"/tmp", "/var/tmp"}) planner.add_private(folder);
  for (const std::string& volume : wishes.volumes) BW_CHECK(planner.replace_volume(volume));
  BW_CHECK(planner.ensure(order.policy.workspace));
  return planner.finish();
}

}  // namespace blastwall::docker

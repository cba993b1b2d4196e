#include "wall/enter/widening.hpp"

#include <fcntl.h>
#include <linux/mount.h>
#include <poll.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include <climits>

#include "base/files.hpp"
#include "wall/enter/message.hpp"
#include "wall/enter/mounting.hpp"

namespace blastwall::wall {
namespace {

constexpr std::size_t kMostLateMounts = 64;
constexpr int kPatienceWithInitMillis = 5000;

struct WideningOrder {
  Caps caps;
  std::array<char, PATH_MAX> target{};  ///< Empty if there is no mount.
  bool is_writable = false;
  bool is_folder = false;
  bool is_kept = false;
};

/// The sandbox's root is read-only, so this is a writable copy of the view that no program can reach.
Fd writable_root() {
  constexpr unsigned kWithSubmounts = 0x8000;
  Fd root{syscall(SYS_open_tree, AT_FDCWD, "/", OPEN_TREE_CLONE | O_CLOEXEC | kWithSubmounts)};
  mount_attr attributes{.attr_clr = MOUNT_ATTR_RDONLY};
  const bool is_writable =
      syscall(SYS_mount_setattr, root.get(), "", AT_EMPTY_PATH, &attributes, sizeof attributes) == 0;
  return is_writable ? std::move(root) : Fd{};
}

/// A program may have left links on the way, and none is followed.
bool make_mount_point(const Mount& mount) {
  const Fd root = writable_root();
  Fd folder = open_without_links(root.get(), ".", O_PATH);
  const std::vector<std::string_view> names = split(mount.target, '/');
  for (const std::string_view& part : names) {
    const std::string name{part};
    if (&part == &names.back() && !mount.is_folder) {
      mknodat(folder.get(), name.c_str(), S_IFREG | 0644, 0);
    } else {
      mkdirat(folder.get(), name.c_str(), 0755);
    }
    folder = open_without_links(folder.get(), name.c_str(), O_PATH);
  }
  return static_cast<bool>(folder);
}

bool has_room(const FileView& view) { return view.mounts.size() < view.mounts.capacity(); }

}  // namespace

void make_room_for_late_mounts(FileView& view) { view.mounts.reserve(view.mounts.size() + kMostLateMounts); }

bool order_widening(int channel, Plan& plan, Mount* mount) {
  WideningOrder order{plan.caps};
  if (mount != nullptr) {
    if (!has_room(plan.view) || mount->target.size() >= order.target.size()) return false;
    order = {plan.caps, {}, mount->is_writable, mount->is_folder, mount->is_kept};
    mount->target.copy(order.target.data(), mount->target.size());
  }
  SocketPair own = make_channel();
  if (!send_packet(own.ours.get(), std::as_bytes(std::span{&order, 1}),
                   {mount != nullptr ? mount->tree.get() : -1}) ||
      !send_message(channel, {Message::Kind::widen}, {own.theirs.get()}))
    return false;
  own.theirs.reset();
  // The file broker must know of a mount that init makes too late.
  if (mount != nullptr) plan.view.mounts.emplace_back(std::move(*mount)).tree.reset();
  pollfd answer{own.ours.get(), POLLIN, 0};
  return poll(&answer, 1, kPatienceWithInitMillis) > 0 && receive_message(answer.fd).has_value();
}

void obey_widening(Plan& plan, Attachments& attached) {
  const Fd parent = std::move(attached[0]);
  WideningOrder order;
  if (!receive_packet(parent.get(), std::as_writable_bytes(std::span{&order, 1}), &attached)) return;
  plan.caps = order.caps;
  if (order.target[0] != '\0') {
    Mount mount{.target = order.target.data(),
                .source = order.target.data(),
                .is_writable = order.is_writable,
                .is_folder = order.is_folder,
                .is_users = true,
                .is_kept = order.is_kept,
                .is_brokered = order.is_kept,
                .tree = std::move(attached[0])};
    if (!has_room(plan.view) || !make_mount_point(mount) || !attach(Fd{open("/", O_PATH | O_CLOEXEC)}, mount))
      return;
    plan.view.mounts.push_back(std::move(mount));
  }
  send_message(parent.get(), {Message::Kind::go});
}

}  // namespace blastwall::wall

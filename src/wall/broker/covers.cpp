#include "wall/broker/covers.hpp"

#include <linux/nsfs.h>
#include <linux/seccomp.h>
#include <sched.h>
#include <sys/inotify.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>

#include <cstring>

#include "base/child.hpp"
#include "base/files.hpp"
#include "base/packet.hpp"
#include "wall/broker/caller.hpp"
#include "wall/enter/mounting.hpp"

namespace blastwall::wall {
namespace {

std::optional<FileId> id_at(const std::string& path) {
  const auto status = status_at(Fd{}, path.c_str());
  return status ? std::optional{FileId::of(*status)} : std::nullopt;
}

}  // namespace

Covers::Covers(const Plan& plan, ChangeGuard& guard, const Fd& init)
    : plan_{plan}, guard_{guard}, init_{init} {
  for (const Cover& cover : plan.view.covers) laid_[cover.path] = {cover.text, id_at(cover.path)};
  for (const Mount& mount : plan.view.mounts) {
    if (mount.kind != Mount::Kind::mask || !plan.has_namespaces || laid_.contains(mount.target) ||
        is_within(mount.target, "/proc"))
      continue;
    masks_.push_back({mount.target});
    laid_[mount.target] = {std::nullopt, id_at(mount.target)};
  }
}

/// The last close of a watch waits several milliseconds. Sent to a socket that holds itself, it is closed by
/// the kernel's collector instead.
Covers::~Covers() {
  if (!events_) return;
  const SocketPair loop = make_channel();
  send_packet(loop.ours.get(), std::as_bytes(std::span{"", 1}), {events_.get(), loop.theirs.get()});
  events_.reset();
}

void Covers::watch() {
  if (!plan_.has_namespaces) return;
  events_ = Fd{inotify_init1(IN_CLOEXEC | IN_NONBLOCK)};
  refresh();
}

void Covers::on_event(bool is_sandbox_busy) {
  std::array<char, 16384> buffer;
  bool matters = false;
  for (ssize_t size = 0; (size = read(events_.get(), buffer.data(), buffer.size())) > 0;) {
    inotify_event event{};
    for (std::size_t at = 0; std::cmp_less(at, size); at += sizeof event + event.len) {
      std::memcpy(&event, &buffer[at], sizeof event);
      const std::string path =
          event.len == 0 ? "" : join_path(folders_[event.wd], &buffer[at + sizeof event]);
      matters = matters || (event.mask & (IN_Q_OVERFLOW | (is_sandbox_busy ? 0 : IN_ISDIR))) != 0 ||
                laid_.contains(path) || (!path.empty() && guard_.may_need_cover(path));
    }
  }
  if (matters) refresh();
}

void Covers::refresh(const std::string& outdated) {
  Strings folders;
  std::vector<Cover> wanted = guard_.covers(&folders);
  if (!plan_.has_namespaces) return;
  for (const Cover& mask : masks_) folders.emplace_back(parent_path(mask.path));
  bool has_new_folders = false;
  for (const std::string& folder : events_ ? folders : Strings{}) {
    const int watch = inotify_add_watch(events_.get(), folder.c_str(),
                                        IN_CREATE | IN_MOVED_TO | IN_CLOSE_WRITE | IN_ONLYDIR);
    has_new_folders |= watch >= 0 && folders_.insert_or_assign(watch, folder).second;
  }
  // A file may have come before its folder was watched.
  if (has_new_folders) wanted = guard_.covers();
  // A file that no longer holds secrets keeps its cover, which must show what it holds now.
  for (const auto& [path, laid] : laid_) {
    if (!laid.text || std::ranges::count(wanted, path, &Cover::path) > 0 || id_at(path) != laid.over)
      continue;
    if (const auto version = guard_.version_at(path)) wanted.push_back({path, version->content});
  }
  wanted.insert(wanted.end(), masks_.begin(), masks_.end());
  std::map<std::string, Laid> now;
  std::erase_if(wanted, [&](const Cover& cover) {
    const Mount* mount = plan_.view.mount_at(cover.path);
    const bool is_hosts = mount != nullptr && mount->source == mount->target;
    const Laid& state = now[cover.path] = {cover.text, id_at(cover.path)};
    const auto known = laid_.find(cover.path);
    const bool is_mask = mount != nullptr && mount->kind == Mount::Kind::mask && mount->target == cover.path;
    return !(is_hosts || is_mask) || !state.over ||
           (known != laid_.end() && known->second == state && cover.path != outdated);
  });
  if (wanted.empty() || lay(wanted)) laid_ = std::move(now);
}

/// A process with threads can't enter a user namespace, so a child does.
bool Covers::lay(const std::vector<Cover>& covers) const {
  seccomp_notif request{};
  Attachments attached;
  if (!send_packet(init_.get(), std::as_bytes(std::span{&request, 1}), {}) ||
      !receive_packet(init_.get(), std::as_writable_bytes(std::span{&request, 1}), &attached))
    return false;
  const Fd users{ioctl(attached[0].get(), NS_GET_USERNS)};
  const Result<Child> child = Child::clone(0, [&] {
    if (setns(users.get(), CLONE_NEWUSER) != 0 || setns(attached[0].get(), CLONE_NEWNS) != 0) return;
    syscall(SYS_setfsgid, plan_.gid);
    syscall(SYS_setfsuid, plan_.uid);
    for (const Cover& cover : covers) {
      const Mount* mount = plan_.view.mount_at(cover.path);
      static_cast<void>(lay_cover(cover, cover.text && mount != nullptr && mount->is_kept));
    }
  });
  if (child) child->wait();
  return child.has_value();
}

}  // namespace blastwall::wall

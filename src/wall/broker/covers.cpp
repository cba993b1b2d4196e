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

bool Covers::watch() {
  // The guard must know which files are covered before a save empties one.
  if (plan_.filtering.traps_reads) refresh();
  if (!plan_.has_namespaces) return false;
  // A short call is spared the sentry.
  const bool is_first = !std::exchange(is_watching_, true);
  if (!events_) {
    events_ = Fd{inotify_init1(IN_CLOEXEC | IN_NONBLOCK)};
    refresh();
  }
  if ((!is_first || plan_.lasts) && !std::exchange(wants_sentry_, true)) post_sentry();
  // A user can have only so many watches. Without one, it looks again and again.
  return !wants_sentry_ || !events_;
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
                                        IN_CREATE | IN_DELETE | IN_MOVE | IN_CLOSE_WRITE | IN_ONLYDIR);
    has_new_folders |= watch >= 0 && folders_.insert_or_assign(watch, folder).second;
  }
  // A file may have come before its folder was watched.
  if (has_new_folders) wanted = guard_.covers();
  const Strings gone = add_former(wanted);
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
  if (wanted.empty() && now == laid_) return;
  if (sentry_) sentry_->catch_up();
  if (!wanted.empty() && !lay(wanted)) return;
  laid_ = std::move(now);
  if (wants_sentry_) post_sentry();
  // The last sentry may have put its spare on a file that has come back meanwhile.
  bool is_any_back = false;
  for (const std::string& path : gone) is_any_back |= id_at(path) && laid_.emplace(path, Laid{""}).second;
  if (is_any_back) refresh();
}

/// A file that no longer holds secrets keeps its cover, which must show what it holds now. Returns the paths
/// that have no file.
Strings Covers::add_former(std::vector<Cover>& wanted) {
  Strings gone;
  for (const auto& [path, laid] : laid_) {
    if (!laid.text || std::ranges::count(wanted, path, &Cover::path) > 0) continue;
    const Result<FileVersion> version = guard_.version_at(path);
    if (version && !version->exists()) gone.push_back(path);
    if (version && version->is_file()) wanted.push_back({path, version->content});
  }
  return gone;
}

Fd Covers::mount_namespace() const {
  seccomp_notif request{};
  Attachments attached;
  if (!send_packet(init_.get(), std::as_bytes(std::span{&request, 1}), {}) ||
      !receive_packet(init_.get(), std::as_writable_bytes(std::span{&request, 1}), &attached))
    return {};
  return std::move(attached[0]);
}

/// A process with threads can't enter a user namespace, so only a child calls this.
bool Covers::enter(const Fd& mounts) const noexcept {
  const Fd users{ioctl(mounts.get(), NS_GET_USERNS)};
  if (setns(users.get(), CLONE_NEWUSER) != 0 || setns(mounts.get(), CLONE_NEWNS) != 0) return false;
  syscall(SYS_setfsgid, plan_.gid);
  syscall(SYS_setfsuid, plan_.uid);
  return true;
}

bool Covers::lay(const std::vector<Cover>& covers) const {
  const Fd mounts = mount_namespace();
  if (!mounts) return false;
  const Result<Child> child = Child::clone(0, [&] {
    if (!enter(mounts)) return;
    for (const Cover& cover : covers) {
      const Mount* mount = plan_.view.mount_at(cover.path);
      static_cast<void>(lay_cover(cover, cover.text && mount != nullptr && mount->is_kept));
    }
  });
  if (child) child->wait();
  return child.has_value();
}

/// The last one goes only once the new one is on watch.
void Covers::post_sentry() {
  Strings paths;
  for (const auto& [path, laid] : laid_) {
    if (std::ranges::count(masks_, path, &Cover::path) == 0) paths.push_back(path);
  }
  const Fd mounts = paths.empty() ? Fd{} : mount_namespace();
  if (!mounts) return sentry_.reset();
  Result<Sentry> posted = Sentry::post(paths, [&] { return enter(mounts); });
  sentry_.reset();
  if (posted) sentry_.emplace(std::move(*posted));
}

}  // namespace blastwall::wall

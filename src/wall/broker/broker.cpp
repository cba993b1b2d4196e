#include "wall/broker/broker.hpp"

#include <poll.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/sysmacros.h>

#include "wall/broker/metadata.hpp"
#include "wall/broker/shared_memory.hpp"
#include "wall/enter/message.hpp"

namespace blastwall::wall {
namespace {

/// The host's /dev/pts holds the user's other terminals, so Landlock keeps all of it closed.
Answer open_terminal_peer(const TrappedCall& call) {
  constexpr dev_t kMultiplexer = 5 << 8 | 2;
  struct stat master{};
  if (fstat(call.find(call.integer(0), "", 0).get(), &master) != 0) return Answer::failure(EBADF);
  // One reading gives both, so the descriptor can't be swapped for another kind in between.
  std::array<char, 512> buffer;
  const std::string_view facts =
      read_at(Fd{}, ShortText{}.add("/proc/").add(call.thread()).add("/fdinfo/").add(call.integer(0)).c_str(),
              buffer);
  constexpr std::string_view kIndex = "\ntty-index:";
  if (master.st_rdev != kMultiplexer || facts.find(kIndex) == std::string_view::npos || !call.is_waiting())
    return Answer::failure(ENOTTY);
  const int flags = call.integer(2);
  const auto path = ShortText{}.add("/dev/pts/").add(static_cast<long>(number_after(facts, kIndex)));
  return Answer::handing(Fd{open(path.c_str(), (flags & (O_ACCMODE | O_NONBLOCK)) | O_NOCTTY | O_CLOEXEC)},
                         (flags & O_CLOEXEC) != 0);
}

}  // namespace

void Broker::listen_on(Fd listener, int parent) noexcept {
  listener_ = std::move(listener);
  if (!listener_ || !plan_.filtering.traps_changes) return;
  SocketPair channel = make_channel();
  require(parent, Step::seccomp,
          channel.ours &&
              send_message(parent, {Message::Kind::listener}, {listener_.get(), channel.theirs.get()}));
  passed_on_ = std::move(channel.ours);
}

bool Broker::on_event(int events) noexcept {
  if (events == 0) return true;
  seccomp_notif notice{};
  if (passed_on_) {
    if (!receive_packet(passed_on_.get(), std::as_writable_bytes(std::span{&notice, 1}), nullptr))
      return false;
    // The file broker asks for the view, to lay covers in it.
    if (notice.pid == 0) {
      const Fd view{open("/proc/self/ns/mnt", O_RDONLY | O_CLOEXEC)};
      return send_packet(passed_on_.get(), std::as_bytes(std::span{&notice, 1}), {view.get()});
    }
  } else if ((events & POLLIN) == 0) {
    listener_.reset();  // The filter's last process has gone.
    return true;
  } else if (ioctl(fd(), SECCOMP_IOCTL_NOTIF_RECV, &notice) != 0) {
    return true;
  }
  const TrappedCall call{listener_.get(), notice};
  std::optional<Answer> answer = rename(call);
  if (!answer) answer = link_in_overlay(call);
  if (!answer) answer = change_metadata(call);
  if (!answer) answer = use_shared_memory(plan_, call);
  if (!answer) answer = sockets_.answer(call);
  if (!answer) answer = reach_process(call);
  if (!answer) answer = call.number() == SYS_ioctl ? open_terminal_peer(call) : Answer::failure(ENOSYS);
  call.give(std::move(*answer));
  return true;
}

std::optional<Answer> Broker::change_metadata(const TrappedCall& call) const noexcept {
  const auto change = MetadataChange::of(call);
  if (!change) return std::nullopt;
  MetadataChange::Subject subject;
  const Fd file = change->read(subject)
                      ? call.find(subject.folder, subject.path.view(), subject.follows ? 0 : O_NOFOLLOW)
                      : Fd{};
  return file && call.is_waiting() ? change->make(plan_, file) : Answer::failure(errno);
}

std::optional<Answer> Broker::reach_process(const TrappedCall& call) noexcept {
  const auto is_inside = [&](int target) {
    return target > 0 ? processes_.includes(target)
                      : target < -1 && target != INT_MIN && processes_.includes_group(-target);
  };
  bool is_allowed = false;
  switch (call.number()) {
    case SYS_kill:
      is_allowed = is_inside(call.integer(0) == 0 ? -getpgid(call.thread()) : call.integer(0));
      break;
    case SYS_tkill:
    case SYS_tgkill:
    case SYS_rt_sigqueueinfo:
    case SYS_rt_tgsigqueueinfo:
    case SYS_prlimit64:
    case SYS_sched_setaffinity:
    case SYS_sched_setscheduler:
    case SYS_sched_setparam:
    case SYS_sched_setattr:
      is_allowed = processes_.includes(call.integer(0));
      break;
    case SYS_setpriority:
    case SYS_ioprio_set:
      is_allowed = processes_.includes(call.integer(1));
      break;
    case SYS_setpgid:
      is_allowed = call.integer(1) != getpgrp();
      break;
    case SYS_fcntl:
      is_allowed = call.integer(2) == 0 || is_inside(call.integer(2));
      break;
    default:
      return std::nullopt;
  }
  return is_allowed ? Answer::proceed() : Answer::failure(ESRCH);
}

}  // namespace blastwall::wall

#include "wall/broker/sentry.hpp"

#include <poll.h>
#include <sched.h>
#include <sys/mount.h>
#include <sys/resource.h>
#include <sys/signalfd.h>
#include <sys/syscall.h>

#include <csignal>

#include "base/files.hpp"
#include "base/packet.hpp"
#include "base/path.hpp"
#include "wall/broker/caller.hpp"

namespace blastwall::wall {
namespace {

struct Post {
  std::string folder_path;
  std::string name;
  Fd folder;
  Fd spare;
};

bool is_mount_root(const Fd& file) {
  const auto status = file ? status_at(file, "") : std::nullopt;
  return status && (status->stx_attributes & STATX_ATTR_MOUNT_ROOT) != 0;
}

Fd file_at(const Post& post) {
  return Fd{openat(post.folder.get(), post.name.c_str(), O_PATH | O_NOFOLLOW | O_CLOEXEC)};
}

Fd clone_of(const Fd& mount) {
  return Fd{syscall(SYS_open_tree, mount.get(), "", OPEN_TREE_CLONE | O_CLOEXEC | AT_EMPTY_PATH)};
}

void take_up(Post& post) {
  post.folder = open_without_links(AT_FDCWD, post.folder_path.c_str(), O_RDONLY | O_DIRECTORY);
  // Unlike inotify, this has no limit for each user, and its end waits for nothing.
  fcntl(post.folder.get(), F_NOTIFY, DN_CREATE | DN_RENAME | DN_MULTISHOT);
  if (const Fd cover = file_at(post); is_mount_root(cover)) post.spare = clone_of(cover);
}

void mend(Post& post) {
  const Fd file = post.spare ? file_at(post) : Fd{};
  const auto status = file ? status_at(file, "") : std::nullopt;
  // The broker covers a link's target, and would never replace a spare on the link itself.
  if (!status || S_ISLNK(status->stx_mode) || is_mount_root(file) ||
      syscall(SYS_move_mount, post.spare.get(), "", file.get(), "",
              MOVE_MOUNT_F_EMPTY_PATH | MOVE_MOUNT_T_EMPTY_PATH) != 0)
    return;
  post.spare = clone_of(post.spare);
}

/// Since Linux 6.12, a process that asks for short turns gets a busy processor as soon as it wakes.
void ask_for_short_turns() {
  struct {
    std::uint32_t size = 48;
    std::uint32_t policy = SCHED_OTHER;
    std::uint64_t flags = 0;
    std::int32_t nice = getpriority(PRIO_PROCESS, 0);
    std::uint32_t priority = 0;
    std::uint64_t turn_nanos = 100'000;
    std::uint64_t deadline = 0;
    std::uint64_t period = 0;
  } wish;
  syscall(SYS_sched_setattr, 0, &wish, 0);
}

/// Answers each packet after a round, and ends when the broker has gone.
void keep_watch(std::vector<Post>& posts, int channel) {
  sigset_t wanted;
  sigemptyset(&wanted);
  sigaddset(&wanted, SIGIO);
  const Fd signals{signalfd(-1, &wanted, SFD_CLOEXEC | SFD_NONBLOCK)};
  ask_for_short_turns();
  for (Post& post : posts) take_up(post);
  std::array<pollfd, 2> events{{{signals.get(), POLLIN, 0}, {channel, POLLIN, 0}}};
  while (poll(events.data(), events.size(), -1) > 0) {
    signalfd_siginfo signal{};
    [[maybe_unused]] const ssize_t size = read(signals.get(), &signal, sizeof signal);
    for (Post& post : posts) mend(post);
    std::array<std::byte, 1> word{};
    if (events[1].revents != 0 && !(receive_packet(channel, word, nullptr) && send_packet(channel, word, {})))
      return;
  }
}

}  // namespace

Result<Sentry> Sentry::post(const Strings& paths, const std::function<bool()>& enter) {
  std::vector<Post> posts;
  for (const std::string& path : paths)
    posts.push_back({std::string{parent_path(path)}, std::string{file_name(path)}});
  SocketPair channel = make_channel();
  if (!channel.ours) return fail(errno, "make", "a socket pair");
  BW_TRY(Child child, Child::clone(0, [&] {
           hide_command_line("blastwall-sentry");
           // It must hold none of the supervisor's streams and locks.
           if (enter() && dup2(channel.theirs.get(), 0) == 0 && syscall(SYS_close_range, 1, ~0U, 0) == 0)
             keep_watch(posts, 0);
         }));
  channel.theirs.reset();
  Sentry sentry{std::move(child), std::move(channel.ours)};
  sentry.catch_up();
  return sentry;
}

void Sentry::catch_up() const {
  std::array<std::byte, 1> word{};
  if (send_packet(channel_.get(), word, {})) static_cast<void>(receive_packet(channel_.get(), word, nullptr));
}

}  // namespace blastwall::wall

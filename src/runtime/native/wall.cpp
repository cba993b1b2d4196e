#include "runtime/native/wall.hpp"

#include <fcntl.h>
#include <linux/capability.h>
#include <linux/securebits.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include <cerrno>

#include "runtime/native/mounting.hpp"
#include "runtime/native/network.hpp"
#include "runtime/native/process.hpp"

namespace blastwall::native {
namespace {

/// By raw system calls, because glibc's wrappers would signal threads that this clone doesn't have.
bool take_identity(const Plan& plan) {
  const bool stays_caller = plan.identity.host_uid == plan.uid;
  return (stays_caller || syscall(SYS_setgroups, 0, nullptr) == 0) &&
         syscall(SYS_setresgid, plan.gid, plan.gid, plan.gid) == 0 &&
         syscall(SYS_setresuid, plan.uid, plan.uid, plan.uid) == 0 && die_with_parent();
}

Fd build_view(Plan& plan, int channel) {
  const mode_t callers_mask = umask(0);
  Fd root = make_root(plan.root_size.c_str(), plan.root_inodes.c_str());
  require(channel, Step::root, static_cast<bool>(root));
  for (const Node& node : plan.view.nodes) {
    require(channel, Step::node, create_node(root, node), &node - plan.view.nodes.data());
  }
  for (Mount& mount : plan.view.mounts) {
    require(channel, Step::mount, attach(root, mount), &mount - plan.view.mounts.data());
  }
  umask(callers_mask);
  return root;
}

/// The program gets a terminal of its own, so it can neither type into the user's nor listen to it unasked.
int open_terminal(const TerminalSetup& setup, int channel) {
  const Fd master{open("/dev/pts/ptmx", O_RDWR | O_NOCTTY | O_NONBLOCK | O_CLOEXEC)};
  const int unlocked = 0;
  if (!master || ioctl(master.get(), TIOCSPTLCK, &unlocked) != 0) return -1;
  const int terminal = ioctl(master.get(), TIOCGPTPEER, O_RDWR | O_NOCTTY);
  const bool is_ready = terminal >= 0 && tcsetattr(terminal, TCSANOW, &setup.settings) == 0 &&
                        ioctl(terminal, TIOCSWINSZ, &setup.size) == 0 && ioctl(terminal, TIOCSCTTY, 0) == 0 &&
                        send_message(channel, {Message::Kind::terminal}, master.get());
  return is_ready ? terminal : -1;
}

int open_stream(const StreamSource& source, int terminal) {
  if (source.path == nullptr) return source.is_terminal ? terminal : source.fd;
  const int file = open(source.path, source.flags);
  return file >= 0 && (source.offset == 0 || lseek(file, source.offset, SEEK_SET) >= 0) ? file : -1;
}

/// Leaves the streams and the channel in their places, and closes every other descriptor.
void place_descriptors(const Plan& plan, int channel) {
  require(channel, Step::streams, setsid() >= 0);
  const int terminal = plan.terminal ? open_terminal(*plan.terminal, channel) : 0;
  require(channel, Step::streams, terminal >= 0);
  std::array<int, kChannel + 1> copies{};  // Out of the way first, so that one move can't undo the next.
  for (int place = 0; place <= kChannel; ++place) {
    const int source = place == kChannel ? channel : open_stream(plan.streams[place], terminal);
    require(channel, Step::streams,
            source >= 0 && (copies[place] = fcntl(source, F_DUPFD, kChannel + 1)) >= 0);
  }
  for (int place = 0; place <= kChannel; ++place) {
    require(copies[kChannel], Step::streams,
            dup3(copies[place], place, place == kChannel ? O_CLOEXEC : 0) >= 0);
  }
  require(kChannel, Step::streams, syscall(SYS_close_range, kChannel + 1, ~0U, 0) == 0);
}

/// Set inside the user namespace, so that the user's other processes don't count.
bool limit_processes(std::uint64_t processes) {
  rlimit limit{};
  if (getrlimit(RLIMIT_NPROC, &limit) != 0) return false;
  limit.rlim_max = std::min<rlim_t>(limit.rlim_max, processes + 1);  // One more for init.
  limit.rlim_cur = std::min(limit.rlim_cur, limit.rlim_max);
  return setrlimit(RLIMIT_NPROC, &limit) == 0;
}

bool drop_privileges() {
  if (prctl(PR_SET_SECUREBITS, SECBIT_NOROOT | SECBIT_NOROOT_LOCKED) != 0) return false;
  for (int capability = 0; prctl(PR_CAPBSET_DROP, capability) == 0; ++capability) {
  }
  if (errno != EINVAL) return false;  // Which marks the end of the list.
  __user_cap_header_struct header{.version = _LINUX_CAPABILITY_VERSION_3, .pid = 0};
  std::array<__user_cap_data_struct, _LINUX_CAPABILITY_U32S_3> none{};
  // Init's memory is a copy of the caller's, environment and all. Undumpable, it is closed to the program.
  return syscall(SYS_capset, &header, none.data()) == 0 && prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0 &&
         prctl(PR_SET_DUMPABLE, 0) == 0;
}

}  // namespace

void require(int channel, Step step, bool done, std::size_t index) noexcept {
  if (done) return;
  send_message(channel, {Message::Kind::failed, errno, static_cast<std::int64_t>(index), step});
  _exit(1);
}

void raise_wall(Plan& plan, int channel) noexcept {
  PrivateNetwork network;
  require(channel, Step::network, network.begin(plan.uid == 0));
  // First, while this process can still reach what the caller can.
  for (Mount& mount : plan.view.mounts) {
    if (mount.kind != Mount::Kind::host || mount.is_fixed || mount.tree) continue;
    require(channel, Step::host_mount, copy_host_tree(mount), &mount - plan.view.mounts.data());
  }

  if (!receive_message(channel)) _exit(1);  // The supervisor has now written the id maps.
  require(channel, Step::identity, take_identity(plan));
  require(channel, Step::enter, enter_root(build_view(plan, channel)));
  require(channel, Step::network, network.enter());
  require(channel, Step::working_folder, chdir(plan.launch.cwd.c_str()) == 0);
  place_descriptors(plan, channel);
  require(kChannel, Step::limits, limit_processes(plan.caps.processes));
  require(kChannel, Step::privileges, drop_privileges());  // Last: the steps above need them.
}

}  // namespace blastwall::native

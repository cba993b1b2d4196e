#include "base/process.hpp"

#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>

#include <array>
#include <cerrno>
#include <csignal>

namespace blastwall {
namespace {

/// Returns 0 or an errno. `copies` must stay open until the program has started.
int place_files(const std::vector<int>& files, posix_spawn_file_actions_t& actions, std::vector<Fd>& copies) {
  const int count = static_cast<int>(files.size());
  copies.reserve(files.size());
  for (int place = 0; place < count; ++place) {
    // Above the places to fill, so that no move overwrites the source of a later one.
    const Fd& copy = copies.emplace_back(fcntl(files[place], F_DUPFD_CLOEXEC, count));
    if (!copy && errno != EBADF) return errno;
    const int error = copy ? posix_spawn_file_actions_adddup2(&actions, copy.get(), place)
                           : posix_spawn_file_actions_addclose(&actions, place);
    if (error != 0) return error;
  }
  return 0;
}

void set_signals(posix_spawnattr_t& attributes, bool is_detached) {
  sigset_t signals;
  sigemptyset(&signals);
  posix_spawnattr_setsigmask(&attributes, &signals);
  sigfillset(&signals);
  posix_spawnattr_setsigdefault(&attributes, &signals);
  constexpr short kDetached = POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF | POSIX_SPAWN_SETSID;
  posix_spawnattr_setflags(&attributes, is_detached ? kDetached : short{POSIX_SPAWN_SETSIGMASK});
}

}  // namespace

Result<Pipe> make_pipe() {
  std::array<int, 2> ends{};
  if (pipe2(ends.data(), O_CLOEXEC) != 0) return fail(errno, "make", "a pipe");
  return Pipe{Fd{ends[0]}, Fd{ends[1]}};
}

std::vector<char*> exec_array(const Strings& strings) {
  std::vector<char*> pointers;
  for (const std::string& text : strings) pointers.push_back(const_cast<char*>(text.c_str()));
  pointers.push_back(nullptr);
  return pointers;
}

Result<pid_t> spawn(const Spawning& what) {
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  set_signals(attributes, what.is_detached);
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  std::vector<Fd> copies;
  int error = place_files(what.files, actions, copies);
  if (error == 0 && what.is_detached)
    error = posix_spawn_file_actions_addclosefrom_np(&actions, static_cast<int>(what.files.size()));
  if (error == 0 && !what.cwd.empty())
    error = posix_spawn_file_actions_addchdir_np(&actions, what.cwd.c_str());
  pid_t child = 0;
  if (error == 0) {
    error = posix_spawnp(&child, what.program.c_str(), &actions, &attributes, exec_array(what.argv).data(),
                         what.environment ? exec_array(*what.environment).data() : environ);
  }
  posix_spawn_file_actions_destroy(&actions);
  posix_spawnattr_destroy(&attributes);
  if (error != 0) return fail(error, "start", what.program);
  return child;
}

Result<int> wait_for_exit(pid_t child) {
  int status = 0;
  while (waitpid(child, &status, 0) < 0) {
    if (errno != EINTR) return fail(errno, "wait for", "the program");
  }
  return status;
}

rlim_t allow_descriptors(rlim_t wanted) {
  rlimit limit{};
  getrlimit(RLIMIT_NOFILE, &limit);
  const rlimit raised{std::min(wanted, limit.rlim_max), limit.rlim_max};
  const bool has_risen = raised.rlim_cur > limit.rlim_cur && setrlimit(RLIMIT_NOFILE, &raised) == 0;
  return has_risen ? raised.rlim_cur : limit.rlim_cur;
}

}  // namespace blastwall

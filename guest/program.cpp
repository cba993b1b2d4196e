#include "guest/program.hpp"

#include <fcntl.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>

#include <cerrno>
#include <csignal>
#include <cstdlib>
#include <cstring>

#include "base/files.hpp"
#include "base/path.hpp"
#include "base/process.hpp"
#include "guest/furnishing.hpp"

namespace blastwall::guest {
namespace {

/// The image's variables fill the gaps in the host's.
void add_images_variables(Strings& environment) {
  const auto add = [&](std::string_view pair) {
    const std::string_view start = pair.substr(0, pair.find('=') + 1);
    if (std::ranges::none_of(environment, [&](const std::string& entry) { return entry.starts_with(start); }))
      environment.emplace_back(pair);
  };
  for (char** entry = environ; *entry != nullptr; ++entry) add(*entry);
  add("PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin");
}

/// What runs must be what was judged, whatever the file holds by now.
Result<> place_script(link::CallOrder& order) {
  std::string& path = order.argv.at(1);
  if (read_file(path, order.script.size()) == order.script) return {};
  std::string folder = "/tmp/code-XXXXXX";
  if (mkdtemp(folder.data()) == nullptr) return fail(errno, "make", folder);
  path = join_path(folder, file_name(path));
  BW_TRY(const Fd file, open_file(path, O_WRONLY | O_CREAT | O_EXCL, 0444));
  if (!write_all(file.get(), order.script) || chmod(folder.c_str(), 0755) != 0)
    return fail(errno, "write", path);
  return {};
}

struct Start {
  const link::Setup& setup;
  const link::CallOrder& order;
  const std::array<int, 3>& streams;
  std::vector<char*> argv;
  std::vector<char*> environment;
  std::vector<sock_filter> filter;
  int error = 0;
};

/// By raw system calls: the C library's would change the agent's threads too.
bool take_identity(const link::Setup& setup) {
  const auto user = other_user(setup);
  const rlimit processes{setup.caps.processes, setup.caps.processes};
  // The limit counts all of a user's processes, so it suits only a user who has no others.
  if (user) setrlimit(RLIMIT_NPROC, &processes);
  return !user || (syscall(SYS_setgroups, 0, nullptr) == 0 &&
                   syscall(SYS_setresgid, user->gid, user->gid, user->gid) == 0 &&
                   syscall(SYS_setresuid, user->uid, user->uid, user->uid) == 0);
}

bool confine(Start& start) {
  const sock_fprog program{static_cast<unsigned short>(start.filter.size()), start.filter.data()};
  for (int place = 0; place < 3; ++place) {
    if (dup2(start.streams[place], place) < 0) return false;
  }
  umask(start.order.umask);
  return setsid() >= 0 && take_identity(start.setup) && chdir(start.order.cwd.c_str()) == 0 &&
         prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0 &&
         prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program) == 0;
}

/// It shares the agent's memory until the exec, and allocates nothing.
[[noreturn, gnu::noinline]] void become_program(Start& start) {
  if (confine(start)) {
    sigset_t none;
    sigemptyset(&none);
    for (int number = 1; number < NSIG; ++number) signal(number, SIG_DFL);
    sigprocmask(SIG_SETMASK, &none, nullptr);
    environ = start.environment.data();  // The program is looked for on its own PATH.
    execvp(start.argv[0], start.argv.data());
    // Small images have only a POSIX shell.
    if (errno == ENOENT && start.order.argv.size() > 1 && start.order.argv[1] == "-c" &&
        file_name(start.order.argv[0]) == "bash") {
      start.argv[0] = const_cast<char*>("sh");  // BusyBox goes by this name.
      execv("/bin/sh", start.argv.data());
    }
  }
  start.error = errno;
  _exit(1);
}

[[gnu::noinline]] pid_t clone_program(Start& start) {
  char** const own_environment = environ;
  const pid_t program = vfork();  // NOLINT(bugprone-unsafe-functions): fork is slow under emulation.
  if (program == 0) become_program(start);
  environ = own_environment;
  return program;
}

}  // namespace

Result<pid_t> start_program(const link::Setup& setup, link::CallOrder order,
                            const std::array<int, 3>& streams) {
  if (order.has_script) BW_CHECK(place_script(order));
  add_images_variables(order.environment);
  Start start{setup,
              order,
              streams,
              exec_array(order.argv),
              exec_array(order.environment),
              std::vector<sock_filter>(setup.filter.size() / sizeof(sock_filter))};
  std::memcpy(start.filter.data(), setup.filter.data(), start.filter.size() * sizeof(sock_filter));
  const pid_t program = clone_program(start);
  if (program < 0 || start.error != 0) return fail(program < 0 ? errno : start.error, "start", "the program");
  return program;
}

}  // namespace blastwall::guest

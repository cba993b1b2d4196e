#include "runtime/firecracker/monitor.hpp"

#include <fcntl.h>
#include <poll.h>
#include <sched.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include <array>
#include <cerrno>
#include <csignal>

#include "base/daemon.hpp"
#include "base/files.hpp"
#include "base/process.hpp"

namespace blastwall::firecracker {
namespace {

constexpr std::size_t kTailBytes = 4096;
constexpr std::size_t kLongestWords = 700;

void tell(int console, std::string_view text) {
  [[maybe_unused]] const bool told = write_all(console, concat("\n", text, "\n"));
}

/// With no variables: they may hold secrets, and this is the process that a guest would break into.
[[noreturn]] void become_monitor(const Monitor::Command& command, int console) {
  sigset_t none;
  sigemptyset(&none);
  sigprocmask(SIG_SETMASK, &none, nullptr);
  if (setpgid(0, 0) == 0 && die_with_parent() && dup2(console, 1) == 1 && dup2(console, 2) == 2 &&
      chdir(command.cwd.c_str()) == 0)
    execve(command.argv[0].c_str(), exec_array(command.argv).data(), exec_array({}).data());
  tell(console, fail(errno, "run", command.argv[0]).value().message);
  _exit(127);
}

/// Returns its status. A wrapper script's children end too.
int end_monitor(pid_t monitor) {
  kill(-monitor, SIGKILL);
  kill(monitor, SIGKILL);
  int status = 0;
  waitpid(monitor, &status, 0);
  while (waitpid(-monitor, nullptr, 0) > 0) {
  }
  return status;
}

void run_reaper(const Monitor::Command& command, int lifeline, int console) {
  detach_from_caller("blastwall-reaper", {lifeline, console});
  prctl(PR_SET_CHILD_SUBREAPER, 1);
  const pid_t monitor = fork();
  if (monitor == 0) become_monitor(command, console);
  if (monitor < 0) tell(console, fail(errno, "start", command.argv[0]).value().message);
  const Fd its_end{monitor > 0 ? syscall(SYS_pidfd_open, monitor, 0) : -1};
  std::array<pollfd, 2> events{{{lifeline, POLLIN, 0}, {its_end.get(), POLLIN, 0}}};
  if (monitor > 0) {
    while (poll(events.data(), events.size(), -1) < 0 && errno == EINTR) {
    }
    const int status = end_monitor(monitor);
    fcntl(console, F_SETFL, O_NONBLOCK);
    tell(console, WIFEXITED(status) ? "exit status " + std::to_string(WEXITSTATUS(status))
                                    : "killed by signal " + std::to_string(WTERMSIG(status)));
  }
  close(console);
  poll(events.data(), 1, -1);
  [[maybe_unused]] const auto removed = remove_tree(command.folder);
}

}  // namespace

Result<std::unique_ptr<Monitor>> Monitor::start(const Command& command) {
  BW_TRY(Pipe lifeline, make_pipe());
  BW_TRY(Pipe console, make_pipe());
  fcntl(console.reading.get(), F_SETFL, O_NONBLOCK);
  // As the first process of a namespace, even a reaper that is killed takes a jailed Firecracker with it.
  // The machine daemon has no threads yet, so the clone may allocate.
  BW_TRY(Child reaper, Child::clone(command.is_jailer ? CLONE_NEWPID : 0, [&] {
           run_reaper(command, lifeline.reading.get(), console.writing.get());
         }));
  return std::unique_ptr<Monitor>{
      new Monitor{std::move(reaper), std::move(lifeline.writing), std::move(console.reading)}};
}

Monitor::~Monitor() {
  // A byte, because a later fork of this process may hold the pipe open too.
  [[maybe_unused]] const bool told = write_all(lifeline_.get(), "x");
  reaper_.wait();
}

bool Monitor::listen() {
  const std::scoped_lock lock{mutex_};
  std::array<char, 65536> buffer;
  const ssize_t count = read(console_.get(), buffer.data(), buffer.size());
  if (count > 0) tail_.append(buffer.data(), static_cast<std::size_t>(count));
  if (tail_.size() > kTailBytes) tail_.erase(0, tail_.size() - kTailBytes);
  return count != 0;
}

std::string Monitor::last_words() {
  listen();
  const std::scoped_lock lock{mutex_};
  Strings lines;
  for (const std::string_view line : split(tail_, '\n')) {
    if (!trim(line).empty()) lines.emplace_back(trim(line));
  }
  std::string words = join(lines, " | ");
  // A panic names its cause first, and then prints a long trace.
  const std::size_t panic = words.find("Kernel panic");
  if (words.size() > kLongestWords)
    words = "..." + words.substr(std::min(panic, words.size() - kLongestWords), kLongestWords);
  return words.empty() ? "" : "its last output: " + printable(words);
}

}  // namespace blastwall::firecracker

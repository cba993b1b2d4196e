#include "policy/host_git.hpp"

#include <fcntl.h>
#include <poll.h>

#include <csignal>

#include "base/clock.hpp"
#include "base/files.hpp"
#include "base/path.hpp"
#include "base/process.hpp"
#include "policy/settings.hpp"

namespace blastwall {
namespace {

constexpr std::size_t kLongestAnswer = std::size_t{64} << 20;

std::string find_git(const Policy& policy) {
  const std::string folders = "/usr/bin:/usr/local/bin:" + variable("PATH");
  for (const std::string_view folder : split(folders, ':')) {
    if (!folder.starts_with('/')) continue;
    std::string program = resolve_path(join_path(folder, "git"));
    if (!is_within_any(folder, policy.write_roots) && !is_within_any(program, policy.write_roots) &&
        access(program.c_str(), X_OK) == 0)
      return program;
  }
  return "";
}

/// False if the end doesn't come in time.
bool read_to_end(const Fd& from, Clock::time_point deadline, std::string& text) {
  std::array<char, 65536> buffer;
  pollfd event{from.get(), POLLIN, 0};
  while (text.size() < kLongestAnswer) {
    const auto left = std::chrono::ceil<std::chrono::milliseconds>(deadline - Clock::now()).count();
    const int ready = left > 0 ? poll(&event, 1, static_cast<int>(left)) : 0;
    const ssize_t size = ready > 0 ? read(from.get(), buffer.data(), buffer.size()) : -1;
    if (size == 0) return true;
    if (size > 0) text.append(buffer.data(), static_cast<std::size_t>(size));
    if (size < 0 && (ready == 0 || errno != EINTR)) break;
  }
  return false;
}

}  // namespace

GitAnswer ask_git(const Policy& policy, const Strings& arguments, std::string_view input,
                  std::chrono::seconds patience) {
  Strings argv{"git", "-c", "core.fsmonitor=false", "-c", "core.commitGraph=false", "-c", "safe.directory=*"};
  argv.insert(argv.end(), arguments.begin(), arguments.end());
  const std::string program = find_git(policy);
  const Result<Fd> given = memory_file(input);
  const Result<Fd> nowhere = open_file("/dev/null", O_WRONLY);
  Result<Pipe> pipe = make_pipe();
  if (program.empty() || !given || !nowhere || !pipe) return {};
  const Result<pid_t> git =
      spawn({.program = program,
             .argv = std::move(argv),
             .files = {given->get(), pipe->writing.get(), nowhere->get()},
             .environment =
                 Strings{"HOME=" + policy.home, "GIT_ALLOW_PROTOCOL=none", "GIT_NO_LAZY_FETCH=1",
                         "GIT_NO_REPLACE_OBJECTS=1", "GIT_GRAFT_FILE=/nonexistent", "GIT_OPTIONAL_LOCKS=0"},
             .cwd = "/",
             .is_detached = true});
  if (!git) return {};
  pipe->writing.reset();
  GitAnswer answer;
  const bool is_whole = read_to_end(pipe->reading, Clock::now() + patience, answer.output);
  if (!is_whole) kill(*git, SIGKILL);
  answer.has_succeeded = wait_for_exit(*git).value_or(1) == 0 && is_whole;
  return answer;
}

}  // namespace blastwall

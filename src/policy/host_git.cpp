#include "policy/host_git.hpp"

#include <fcntl.h>
#include <poll.h>

#include <csignal>

#include "base/clock.hpp"
#include "base/environment.hpp"
#include "base/escaping.hpp"
#include "base/files.hpp"
#include "base/path.hpp"
#include "base/process.hpp"
#include "policy/settings.hpp"

namespace blastwall {
namespace {

constexpr std::size_t kLongestAnswer = std::size_t{64} << 20;

std::string find_trusted_program(const Policy& policy, std::string_view search_path,
                                 const std::string& name) {
  for (const std::string_view folder : split(search_path, ':')) {
    std::string program = join_path(folder, name);
    if (program.starts_with('/') && access(program.c_str(), X_OK) == 0 &&
        !is_open_to_sandbox(program, policy.write_roots))
      return program;
  }
  return "";
}

/// The paths in a command or a variable's value, and what else stands between them.
Strings pieces_of(const Policy& policy, std::string_view text) {
  std::string plain = replace_all(replace_all(text, "${HOME}", policy.home), "$HOME", policy.home);
  std::erase_if(plain, [](char c) { return c == '"' || c == '\'' || c == '\\'; });
  std::ranges::replace_if(
      plain, [](char c) { return contains(std::string_view{"\t\n!=:;,&|<>(){}`"}, c); }, ' ');
  Strings pieces{plain};  // A folder's name may have a space.
  for (const std::string_view piece : split(plain, ' ')) pieces.push_back(expand_home(piece, policy.home));
  return pieces;
}

bool names_open_path(const Policy& policy, std::string_view text) {
  return std::ranges::any_of(pieces_of(policy, text), [&](const std::string& piece) {
    const auto is_in_it = [&](const std::string& root) { return (piece + "/").find(root + "/") != kNowhere; };
    return std::ranges::any_of(policy.write_roots, is_in_it) ||
           (piece.starts_with('/') && is_open_to_sandbox(piece, policy.write_roots));
  });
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

GitAnswer answer_of(Spawning program, std::string_view input, std::chrono::seconds patience) {
  const Result<Fd> given = memory_file(input);
  const Result<Fd> nowhere = open_file("/dev/null", O_WRONLY);
  Result<Pipe> pipe = make_pipe();
  if (program.program.empty() || !given || !nowhere || !pipe) return {};
  program.files = {given->get(), pipe->writing.get(), nowhere->get()};
  program.cwd = "/";
  program.is_detached = true;
  const Result<pid_t> child = spawn(program);
  if (!child) return {};
  pipe->writing.reset();
  GitAnswer answer;
  const bool is_whole = read_to_end(pipe->reading, Clock::now() + patience, answer.output);
  if (!is_whole) kill(-*child, SIGKILL);
  answer.has_succeeded = wait_for_exit(*child).value_or(1) == 0 && is_whole;
  return answer;
}

}  // namespace

bool is_open_to_sandbox(const std::string& path, const Strings& write_roots) {
  const auto is_writable = [&](const Link& link) { return is_within_any(link.path, write_roots); };
  const std::string real = resolve_path(path);
  return is_within_any(real, write_roots) ||
         (real != path && std::ranges::any_of(links_in_path(path), is_writable));
}

Strings trusted_folders(const Policy& policy, std::string_view search_path) {
  Strings folders;
  for (const std::string_view folder : split(search_path, ':')) {
    if (folder.starts_with('/') && !is_open_to_sandbox(std::string{folder}, policy.write_roots))
      folders.emplace_back(folder);
  }
  return folders;
}

bool leads_to_sandbox(const Policy& policy, std::string_view command) {
  const Strings folders = trusted_folders(policy, variable("PATH"));
  // A folder such as ~/.local/bin may hold a link into the workspace.
  const auto is_linked_there = [&](const std::string& name) {
    return std::ranges::any_of(folders, [&](const std::string& folder) {
      return !contains(name, '/') && is_open_to_sandbox(join_path(folder, name), policy.write_roots);
    });
  };
  return names_open_path(policy, command) || std::ranges::any_of(pieces_of(policy, command), is_linked_there);
}

GitAnswer ask_git(const Policy& policy, const Strings& arguments, std::string_view input,
                  std::chrono::seconds patience) {
  Strings argv{"git", "-c", "core.fsmonitor=false", "-c", "core.commitGraph=false", "-c", "safe.directory=*"};
  argv.insert(argv.end(), arguments.begin(), arguments.end());
  return answer_of(
      {.program = find_trusted_program(policy, "/usr/bin:/usr/local/bin:" + variable("PATH"), "git"),
       .argv = std::move(argv),
       .environment =
           Strings{"HOME=" + policy.home, "GIT_ALLOW_PROTOCOL=none", "GIT_NO_LAZY_FETCH=1",
                   "GIT_NO_REPLACE_OBJECTS=1", "GIT_GRAFT_FILE=/nonexistent", "GIT_OPTIONAL_LOCKS=0"}},
      input, patience);
}

GitAnswer ask_users_program(const Policy& policy, Strings argv, std::string_view input,
                            std::chrono::seconds patience, Strings variables) {
  const std::string search_path = join(trusted_folders(policy, variable("PATH") + ":/usr/bin:/bin"), ":");
  variables.insert(variables.end(), {"PATH=" + search_path, "HOME=" + policy.home});
  const Strings fixed = variables;
  for (const OwnVariable& own : own_variables()) {
    const std::string_view start = own.entry.substr(0, own.name.size() + 1);
    const auto is_same = [&](const std::string& other) { return other.starts_with(start); };
    if (!start.starts_with("GIT_") && std::ranges::none_of(fixed, is_same) &&
        !names_open_path(policy, own.entry))
      variables.emplace_back(own.entry);
  }
  std::string program = find_trusted_program(policy, search_path, expand_home(argv[0], policy.home));
  return answer_of(
      {.program = std::move(program), .argv = std::move(argv), .environment = std::move(variables)}, input,
      patience);
}

}  // namespace blastwall

#include "wall/enter/fork_server.hpp"

#include <poll.h>
#include <sched.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include <cerrno>
#include <csignal>

#include "base/child.hpp"
#include "base/path.hpp"
#include "wall/enter/call_request.hpp"
#include "wall/enter/job.hpp"
#include "wall/enter/steps.hpp"
#include "wall/plan/private_folder.hpp"

namespace blastwall::wall {
namespace {

/// One that needs no file broker, which can't read this process's memory.
std::string temporary_folder(const Plan& plan, const Task& task) {
  constexpr std::string_view kStart = "TMPDIR=";
  std::string usual = "/tmp";
  for (const std::string& entry : task.environment) {
    if (entry.starts_with(kStart)) usual = entry.substr(kStart.size());
  }
  for (const std::string& folder : Strings{usual, "/var/tmp", "/dev/shm", plan.view.shared_memory}) {
    const Mount* mount = plan.view.mount_at(folder);
    if (mount != nullptr && mount->is_writable && !mount->is_brokered) return folder;
  }
  return usual;
}

/// Returns the program's wait status.
int serve(Job& job, const Fd& child_events) {
  while (true) {
    std::array<pollfd, 2> events{{{kChannel, POLLIN, 0}, {child_events.get(), POLLIN, 0}}};
    poll(events.data(), events.size(), -1);
    if (events[0].revents != 0) {
      const auto order = receive_message(kChannel);
      if (!order) _exit(1);
      job.obey(*order);
    }
    int status = 0;
    if (!take_child_event(child_events) || waitpid(job.pid(), &status, WNOHANG | WUNTRACED) <= 0) continue;
    if (!WIFSTOPPED(status)) return status;
    job.report_suspension(WSTOPSIG(status));
  }
}

/// What a process and its reaped children have written, as its parent will find once it has reaped it.
std::int64_t bytes_written() {
  rusage own{};
  rusage reaped{};
  getrusage(RUSAGE_SELF, &own);
  getrusage(RUSAGE_CHILDREN, &reaped);
  return (own.ru_oublock + reaped.ru_oublock) * 512;
}

/// Faults the pages in while this process is idle, so that the call doesn't.
void warm_up_if_idle(int channel) {
  pollfd call{channel, POLLIN, 0};
  if (poll(&call, 1, 0) != 0) return;
  constexpr std::size_t kUsualVariables = 32;
  const Task task{.environment = Strings(kUsualVariables, std::string(kUsualVariables, '='))};
  [[maybe_unused]] const auto read = write_request({task}).and_then(read_request);
}

[[noreturn]] void run_call_process(const Plan& plan, int channel) {
  close(kChannel);  // The fork server's, which must close when the fork server dies.
  send_message(channel, {Message::Kind::go, getpid()});
  warm_up_if_idle(channel);
  Attachments attached;
  if (!receive_message(channel, &attached)) _exit(0);
  auto request = read_request(attached[0]);
  require(channel, Step::spawn, request.has_value());
  Task& task = request->task;
  Fd nothing;
  begin_session({std::move(attached[1]), std::move(attached[2]), std::move(attached[3])}, channel,
                task.terminal.has_value(), nothing);
  require(kChannel, Step::working_folder, chdir(task.cwd.c_str()) == 0);
  const std::string script_path = request->has_script ? task.argv[1] : "";
  if (request->has_script) {
    const auto path = place_script({script_path, request->script_text}, true, temporary_folder(plan, task));
    if (!path) errno = path.error().error_number();
    require(kChannel, Step::script, path.has_value());
    task.argv[1] = *path;
  }
  umask(request->umask);
  const rlimit number{request->number, request->number};
  if (plan.filtering.traps_changes) setrlimit(kCallNumberLimit, &number);
  const Fd child_events = watch_children();
  Job job{ReadyTask{task}, nullptr};
  const int status = serve(job, child_events);
  job.take_terminal_back();
  if (request->has_script && task.argv[1] != script_path) {
    unlink(task.argv[1].c_str());
    rmdir(std::string{parent_path(task.argv[1])}.c_str());
  }
  send_message(kChannel, {Message::Kind::ended, status, bytes_written()});
  _exit(0);
}

}  // namespace

void run_fork_server(const Plan& plan, Fd rules, int channel) noexcept {
  hide_command_line(kCallProcessName);
  begin_session({Fd{0}, Fd{1}, Fd{2}}, channel, false, rules);
  require(kChannel, Step::privileges, give_up_mounting(plan));
  Confinement{plan, std::move(rules), {.theirs = Fd{dup(kChannel)}}}.apply();
  send_message(kChannel, {Message::Kind::go});
  for (Attachments attached; receive_message(kChannel, &attached); attached = {}) {
    const long call_process = syscall(SYS_clone, CLONE_PARENT | SIGCHLD, nullptr, nullptr, nullptr, 0);
    if (call_process == 0) run_call_process(plan, attached[0].get());
    if (call_process < 0) send_message(attached[0].get(), {Message::Kind::failed, errno, 0, Step::spawn});
  }
  _exit(0);
}

}  // namespace blastwall::wall

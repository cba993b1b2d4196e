// The helper's own side.
#include <fcntl.h>
#include <poll.h>
#include <sys/prctl.h>

#include <cerrno>
#include <csignal>

#include "base/clock.hpp"
#include "base/files.hpp"
#include "base/limits.hpp"
#include "engine/execute.hpp"
#include "engine/grants.hpp"
#include "engine/resume.hpp"
#include "service/helper_codec.hpp"

namespace blastwall::service {
namespace {

// MCP's way to end a server: the end of its input, then SIGTERM, then SIGKILL.
constexpr std::chrono::milliseconds kServerBeforeTerm{500};
constexpr std::chrono::milliseconds kServerBeforeKill{1500};

Result<Outcome> host_server(engine::Run& run, const HelperTask& task, pid_t parent) {
  engine::Server server{.config = task.config};
  for (const auto& [name, value] : task.variables) {
    setenv(name.c_str(), value.c_str(), 1);  // NOLINT(concurrency-mt-unsafe): there is one thread.
    server.variables.push_back(name);
  }
  const auto end_orphaned_run = [&] {
    if (task.ends_run && getppid() != parent) static_cast<void>(run.end());
  };
  server.tell = [](const std::string& note) {
    static_cast<void>(write_all(STDERR_FILENO, concat("blastwall: ", printable(note), "\n")));
  };
  std::optional<Clock::time_point> dismissed_at;
  bool has_sent_term = false;
  server.meanwhile = [&] {
    pollfd lifeline{kLifelineFd, POLLIN, 0};
    if (!dismissed_at && poll(&lifeline, 1, 0) > 0) dismissed_at = Clock::now();
    if (!dismissed_at || Clock::now() < *dismissed_at + kServerBeforeTerm) return;
    if (!std::exchange(has_sent_term, true)) kill(getpid(), SIGTERM);
    if (Clock::now() < *dismissed_at + kServerBeforeKill) return;
    end_orphaned_run();
    _exit(1);  // A sandbox doesn't outlive the process that stands in for it.
  };
  Result<Outcome> outcome =
      engine::execute(run, {.program = task.program, .stands_in = true, .cwd = task.cwd, .server = server});
  end_orphaned_run();
  return outcome;
}

Result<HelperReport> do_task() {
  BW_TRY(const std::string bytes, read_all(Fd{kTaskFd}, "the helper's task", 2 * kMaxCallBytes));
  pid_t parent = 0;
  HelperTask task;
  Decoder decode{bytes};
  decode(parent, task);
  if (!decode.is_complete()) return fail("the helper's task can't be read");
  const bool is_server = task.kind == HelperTask::Kind::server;
  prctl(PR_SET_NAME, is_server ? "blastwall-mcp" : "blastwall-serve");
  if (!is_server) {
    // No call outlives the service that answers for it.
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    if (getppid() != parent) return fail("the service has gone");
  }
  if (task.kind == HelperTask::Kind::start_run || task.kind == HelperTask::Kind::resume) {
    BW_TRY(const auto run, task.kind == HelperTask::Kind::resume ? engine::resume(task.run_id)
                                                                 : engine::Run::start(task.options));
    return HelperReport{.run_id = run->policy().run_id, .notices = run->notices()};
  }
  BW_TRY(const auto run, engine::Run::open(task.run_id));
  if (task.kind == HelperTask::Kind::allow) {
    BW_TRY(engine::Granted granted, engine::allow(*run, task.options));
    return HelperReport{.notices = std::move(granted.notes), .is_new = granted.is_new};
  }
  const auto mark =
      run->file() != nullptr ? run->live().marks.mark(getpid(), ProcessMarks::Role::helper) : nullptr;
  // A call starts in its workspace, wherever the service stands.
  if (!is_server && chdir("/") != 0) return fail(errno, "enter", "/");
  BW_TRY(Outcome outcome,
         is_server ? host_server(*run, task, parent)
                   : engine::execute(*run, {.program = task.program, .stands_in = true, .cwd = task.cwd}));
  return HelperReport{.outcome = std::move(outcome)};
}

}  // namespace

int run_helper() {
  for (const int fd : {kReportFd, kLifelineFd}) {
    if (fcntl(fd, F_SETFD, FD_CLOEXEC) != 0) return engine::kOwnFailureStatus;
  }
  Result<HelperReport> report;
  try {
    report = do_task();
  } catch (const std::exception& error) {
    report = fail(concat("internal error: ", error.what()));
  }
  Encoder encode;
  encode(report ? *report : HelperReport{report.error().message});
  return write_all(kReportFd, encode.take()) ? 0 : 1;
}

}  // namespace blastwall::service

// The worker's side.
#include <fcntl.h>
#include <sys/prctl.h>

#include <cerrno>
#include <csignal>

#include "base/files.hpp"
#include "base/limits.hpp"
#include "engine/execute.hpp"
#include "engine/run.hpp"
#include "service/worker_messages.hpp"

namespace blastwall::service {
namespace {

Program program_in(const Orders& orders) {
  if (orders.kind == Orders::Kind::argv) return orders.words;
  if (orders.kind == Orders::Kind::shell) return ShellCommand{orders.text};
  return Code{.language = orders.language, .text = orders.text, .args = orders.words};
}

Result<> obey(Report& report) {
  BW_TRY(const std::string bytes, read_all(Fd{kOrdersFd}, "the service's orders", 2 * kMaxCallBytes));
  Orders orders;
  Decoder decode{bytes};
  decode(orders);
  // No call outlives the server that answers for it.
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  if (!decode.is_complete() || getppid() != orders.parent) return fail("the service has gone");
  if (orders.kind == Orders::Kind::start) {
    BW_TRY(const auto engine, engine::Run::start(orders.options));
    report.run = {engine->policy().run_id, engine->notices()};
    return {};
  }
  BW_TRY(const auto engine, engine::Run::open(orders.run_id));
  // A call starts in its workspace, wherever the server stands.
  if (chdir("/") != 0) return fail(errno, "enter", "/");
  BW_TRY(report.outcome,
         engine::execute(*engine, {.program = program_in(orders), .stands_in = true, .cwd = orders.cwd}));
  return {};
}

}  // namespace

int work() {
  if (fcntl(kReportFd, F_SETFD, FD_CLOEXEC) != 0) return engine::kOwnFailureStatus;
  prctl(PR_SET_NAME, "blastwall-call");
  Report report;
  try {
    if (const Result<> done = obey(report); !done) report.failure = done.error().message;
  } catch (const std::exception& error) {
    report.failure = concat("internal error: ", error.what());
  }
  Encoder encode;
  encode(report);
  return write_all(kReportFd, encode.take()) ? 0 : 1;
}

}  // namespace blastwall::service

#include "service/helper_calls.hpp"

#include <fcntl.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>

#include <atomic>
#include <csignal>
#include <thread>

#include <cerrno>
#include "base/clock.hpp"
#include "base/files.hpp"
#include "base/process.hpp"
#include "engine/execute.hpp"

namespace blastwall::service {
namespace {

constexpr int kMillisBetweenLooks = 50;
constexpr std::chrono::seconds kBeforeKill{1};
constexpr int kKilledStatus = 128 + SIGKILL;

/// A background process would die of SIGPIPE at its next line of output.
void discard_later_output(Fd output) {
  constexpr int kMostPipes = 256;
  static std::atomic<int> pipes = 0;
  pollfd state{output.get(), POLLIN, 0};
  if (!output || (poll(&state, 1, 0) > 0 && (state.revents & POLLHUP) != 0) || pipes >= kMostPipes) return;
  std::thread{[pipe = std::move(output)] {
    ++pipes;
    std::array<char, 65536> waste;
    pollfd event{pipe.get(), POLLIN, 0};
    while (poll(&event, 1, -1) < 0 || read(pipe.get(), waste.data(), waste.size()) != 0)
      std::this_thread::sleep_for(std::chrono::milliseconds{5});
    --pipes;
  }}.detach();
}

/// A helper whose output is passed on as it comes.
class AttendedHelper {
 public:
  explicit AttendedHelper(const Audience& audience) : audience_{audience} {}
  AttendedHelper(const AttendedHelper&) = delete;
  AttendedHelper& operator=(const AttendedHelper&) = delete;
  ~AttendedHelper() {
    if (!helper_) return;
    kill(helper_->pid(), SIGKILL);
    static_cast<void>(helper_->finish());
  }

  Result<HelperReport> run(const HelperTask& task, std::string_view input) {
    std::array<Fd, 3> streams;
    BW_TRY(streams[STDIN_FILENO], input.empty() ? open_file("/dev/null", O_RDONLY) : memory_file(input));
    for (const int stream : {STDOUT_FILENO, STDERR_FILENO}) {
      BW_TRY(Pipe pipe, make_pipe());
      fcntl(pipe.reading.get(), F_SETFL, O_NONBLOCK);
      outputs_.at(stream) = std::move(pipe.reading);
      streams.at(stream) = std::move(pipe.writing);
    }
    BW_TRY(helper_, Helper::start(task, {streams[0].get(), streams[1].get(), streams[2].get()}));
    streams = {};
    BW_CHECK(attend(helper_->pid()));
    std::optional<HelperReport> report = helper_->finish();
    helper_.reset();
    if (!report && dismissed_at_) return HelperReport{.outcome = {Outcome::Kind::signalled, kKilledStatus}};
    if (!report) return fail("the helper died before it had finished");
    if (!report->failure.empty()) return fail(report->failure);
    return std::move(*report);
  }

 private:
  /// Returns how much it has passed on.
  long pass_on(int stream) {
    std::array<char, 65536> buffer;
    Fd& output = outputs_.at(stream);
    const long size = read(output.get(), buffer.data(), buffer.size());
    if (size == 0) output.reset();
    if (size <= 0) return 0;
    audience_.on_output(stream, {buffer.data(), static_cast<std::size_t>(size)});
    return size;
  }

  /// It doesn't wait for the end of the output, which a background process may hold open.
  Result<> attend(pid_t pid) {
    const Fd ending{syscall(SYS_pidfd_open, pid, 0)};
    if (!ending) return fail(errno, "watch", "the helper");
    for (bool has_ended = false; !has_ended;) {
      std::array<pollfd, 3> events{
          {{ending.get(), POLLIN, 0}, {outputs_[1].get(), POLLIN, 0}, {outputs_[2].get(), POLLIN, 0}}};
      poll(events.data(), events.size(), kMillisBetweenLooks);
      for (const int stream : {STDOUT_FILENO, STDERR_FILENO}) {
        if (events.at(stream).revents != 0) pass_on(stream);
      }
      has_ended = events[0].revents != 0;
      if (!dismissed_at_ && !has_ended && !audience_.is_waiting()) {
        dismissed_at_ = Clock::now();
        kill(pid, SIGTERM);
      }
      if (dismissed_at_ && Clock::now() > *dismissed_at_ + kBeforeKill) kill(pid, SIGKILL);
    }
    for (const int stream : {STDOUT_FILENO, STDERR_FILENO}) {
      int waiting = 0;
      ioctl(outputs_.at(stream).get(), FIONREAD, &waiting);
      for (long left = waiting, size = 1; left > 0 && size > 0; left -= size) size = pass_on(stream);
      discard_later_output(std::move(outputs_.at(stream)));
    }
    return {};
  }

  const Audience& audience_;
  std::optional<Helper> helper_;
  std::array<Fd, 3> outputs_;  ///< By the helper's descriptor.
  std::optional<Clock::time_point> dismissed_at_;
};

}  // namespace

Result<HelperReport> do_in_helper(const HelperTask& task) {
  const Audience nobody{[](int, std::string_view) {}, [] { return true; }};
  return AttendedHelper{nobody}.run(task, {});
}

Result<Outcome> exec_in_helper(const std::string& run_id, const RemoteCall& call, const Audience& audience) {
  bool is_late = false;
  const Audience patient{audience.on_output, [&, start = Clock::now()] {
                           is_late = call.timeout && Clock::now() - start > *call.timeout;
                           return audience.is_waiting() && !is_late;
                         }};
  BW_TRY(HelperReport report,
         AttendedHelper{patient}.run(
             {.kind = HelperTask::Kind::call, .run_id = run_id, .program = call.program, .cwd = call.cwd},
             call.input));
  if (is_late && !report.outcome.decision.enforced) {
    report.outcome.kind = Outcome::Kind::timed_out;
    report.outcome.exit_code = engine::kOutOfTimeStatus;
  }
  return std::move(report.outcome);
}

}  // namespace blastwall::service

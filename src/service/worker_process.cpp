// The service's side of a worker.
#include <fcntl.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include <atomic>
#include <cerrno>
#include <csignal>
#include <thread>

#include "base/clock.hpp"
#include "base/files.hpp"
#include "base/limits.hpp"
#include "base/process.hpp"
#include "service/worker_messages.hpp"

namespace blastwall::service {
namespace {

constexpr int kMillisBetweenLooks = 50;
constexpr std::chrono::seconds kBeforeKill{1};
constexpr int kKilledStatus = 128 + SIGKILL;

Strings environment_without_token() {
  Strings variables;
  const std::string token = concat(kOperatorTokenVariable, "=");
  for (char** entry = environ; *entry != nullptr; ++entry) {
    if (!std::string_view{*entry}.starts_with(token)) variables.emplace_back(*entry);
  }
  return variables;
}

/// `files` become its descriptors from 0 on.
Result<pid_t> start_worker(const std::array<Fd, kReportFd + 1>& files) {
  Spawning worker{.program = "/proc/self/exe",
                  .argv = {"blastwall", std::string{kWorkerCommand}},
                  .environment = environment_without_token(),
                  .is_detached = true};
  for (const Fd& file : files) worker.files.push_back(file.get());
  return spawn(worker);
}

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

class Worker {
 public:
  explicit Worker(const Audience& audience) : audience_{audience} {}
  Worker(const Worker&) = delete;
  Worker& operator=(const Worker&) = delete;
  ~Worker() {
    if (pid_ == 0) return;
    kill(pid_, SIGKILL);
    waitpid(pid_, nullptr, 0);
  }

  Result<Report> run(Orders orders, std::string_view input) {
    orders.parent = getpid();
    Encoder encode;
    encode(orders);
    std::array<Fd, kReportFd + 1> files;
    BW_TRY(files[STDIN_FILENO], input.empty() ? open_file("/dev/null", O_RDONLY) : memory_file(input));
    BW_TRY(files[kOrdersFd], memory_file(encode.take()));
    files[kReportFd] = Fd{memfd_create("report", MFD_CLOEXEC)};
    if (!files[kReportFd]) return fail(errno, "make", "a file for a worker's report");
    for (const int stream : {STDOUT_FILENO, STDERR_FILENO}) {
      BW_TRY(Pipe pipe, make_pipe());
      fcntl(pipe.reading.get(), F_SETFL, O_NONBLOCK);
      outputs_.at(stream) = std::move(pipe.reading);
      files.at(stream) = std::move(pipe.writing);
    }
    BW_TRY(pid_, start_worker(files));
    const Fd written = std::move(files[kReportFd]);
    files = {};
    attend();

    lseek(written.get(), 0, SEEK_SET);
    BW_TRY(const std::string bytes, read_all(written, "a worker's report", 2 * kMaxCallBytes));
    Report report;
    Decoder decode{bytes};
    decode(report);
    if (!decode.is_complete() && dismissed_at_)
      return Report{.outcome = {Outcome::Kind::signalled, kKilledStatus}};
    if (!decode.is_complete()) return fail("the worker died before it had finished");
    if (!report.failure.empty()) return fail(report.failure);
    return report;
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
  void attend() {
    const Fd ending{syscall(SYS_pidfd_open, pid_, 0)};
    while (waitpid(pid_, nullptr, WNOHANG) == 0) {
      std::array<pollfd, 3> events{
          {{ending.get(), POLLIN, 0}, {outputs_[1].get(), POLLIN, 0}, {outputs_[2].get(), POLLIN, 0}}};
      poll(events.data(), events.size(), kMillisBetweenLooks);
      for (const int stream : {STDOUT_FILENO, STDERR_FILENO}) {
        if (events.at(stream).revents != 0) pass_on(stream);
      }
      if (!dismissed_at_ && events[0].revents == 0 && !audience_.is_waiting()) {
        dismissed_at_ = Clock::now();
        kill(pid_, SIGTERM);
      }
      if (dismissed_at_ && Clock::now() > *dismissed_at_ + kBeforeKill) kill(pid_, SIGKILL);
    }
    pid_ = 0;
    for (const int stream : {STDOUT_FILENO, STDERR_FILENO}) {
      int waiting = 0;
      ioctl(outputs_.at(stream).get(), FIONREAD, &waiting);
      for (long left = waiting, size = 1; left > 0 && size > 0; left -= size) size = pass_on(stream);
      discard_later_output(std::move(outputs_.at(stream)));
    }
  }

  const Audience& audience_;
  pid_t pid_ = 0;
  std::array<Fd, 3> outputs_;  ///< By the worker's descriptor.
  std::optional<Clock::time_point> dismissed_at_;
};

}  // namespace

Result<StartedRun> start_run_in_worker(const Options& options) {
  const Audience nobody{[](int, std::string_view) {}, [] { return true; }};
  BW_TRY(Report report, Worker{nobody}.run({.options = options}, {}));
  return std::move(report.run);
}

Result<Outcome> exec_in_worker(const std::string& run_id, const RemoteCall& call, const Audience& audience) {
  Orders orders{.kind = Orders::Kind::argv, .run_id = run_id, .cwd = call.cwd};
  if (const auto* command = std::get_if<ShellCommand>(&call.program)) {
    orders.kind = Orders::Kind::shell;
    orders.text = command->text;
  } else if (const auto* code = std::get_if<Code>(&call.program)) {
    orders.kind = Orders::Kind::code;
    orders.text = code->text;
    orders.language = code->language;
    orders.words = code->args;
  } else {
    orders.words = std::get<Strings>(call.program);
  }
  BW_TRY(Report report, Worker{audience}.run(std::move(orders), call.input));
  return std::move(report.outcome);
}

}  // namespace blastwall::service

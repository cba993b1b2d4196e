#include "wall/enter/init.hpp"

#include <fcntl.h>
#include <poll.h>
#include <sys/wait.h>

#include <csignal>

#include "base/child.hpp"
#include "base/files.hpp"
#include "wall/broker/broker.hpp"
#include "wall/caps/watchdog.hpp"
#include "wall/enter/job.hpp"
#include "wall/enter/landlock.hpp"
#include "wall/enter/network.hpp"
#include "wall/enter/steps.hpp"

namespace blastwall::wall {
namespace {

// Processes that outlive the program, like the `tee` in `>(tee log)`, get a short grace while they are busy.
constexpr std::chrono::milliseconds kLongestGrace{400};
constexpr std::chrono::milliseconds kGraceWhenAsleep{50};

class Init final : public Broker::Owner {
 public:
  explicit Init(const Plan& plan)
      : plan_{plan},
        processes_{plan.has_namespaces},
        watchdog_{plan, processes_},
        broker_{plan, processes_, *this} {}

  [[noreturn]] void run(const ReadyTask& task, Fd rules) {
    reads_input_file_ = !task.task.streams[0].path.empty();
    require(kChannel, Step::watchdog, child_events_ && processes_.is_ready());
    if (plan_.counters.status != Status::running) finish(Limit::run_ended);
    watchdog_.set_open_calls(1);
    {
      // Init stays outside Landlock and seccomp, which is what keeps it out of the program's reach.
      Confinement confinement{plan_, std::move(rules)};
      job_.emplace(task, &confinement);
      broker_.listen_on(confinement.take_listener(), kChannel);
    }
    while (!status_) serve(watchdog_.millis_until_due());
    met_process_cap_ = *status_ != 0 && watchdog_.has_met_process_cap(has_children_);
    const auto ended_at = Clock::now();
    for (auto busy_at = ended_at;
         has_children_ && Clock::now() < std::min(ended_at + kLongestGrace, busy_at + kGraceWhenAsleep);) {
      serve(1);
      if (processes_.has_any_running() || (plan_.writes && plan_.writes->is_broker_busy))
        busy_at = Clock::now();
    }
    finish(std::nullopt);
  }

  void keep_watch() noexcept override {
    const auto limit = watchdog_.check_if_due();
    // Time that passes during the grace doesn't turn a finished program into a time-out.
    if (limit) finish(status_ && limit == Limit::time ? std::nullopt : limit);
  }

 private:
  void serve(int patience_millis) {
    std::array<pollfd, 3> events{
        {{kChannel, POLLIN, 0}, {child_events_.get(), POLLIN, 0}, {broker_.fd(), POLLIN, 0}}};
    poll(events.data(), events.size(), patience_millis);
    if (events[0].revents != 0) obey();
    if (events[1].revents != 0 && take_child_event(child_events_)) reap();
    if (!broker_.on_event(events[2].revents)) finish(std::nullopt);
    keep_watch();
  }

  void obey() {
    const auto message = receive_message(kChannel);
    if (!message) finish(std::nullopt);
    if (message->kind == Message::Kind::connect) return answer_connect(kChannel, message->value);
    if (!status_) job_->obey(*message);
  }

  /// Bounded, so that a stream of dying children can't keep the watchdog waiting.
  void reap() {
    for (int count = 0; count < 256; ++count) {
      int status = 0;
      const pid_t child = waitpid(-1, &status, WNOHANG | WUNTRACED | __WALL);
      has_children_ = child >= 0;
      if (child <= 0) return;
      if (child != job_->pid() || status_) continue;
      if (WIFSTOPPED(status)) {
        job_->report_suspension(WSTOPSIG(status));
      } else {
        status_ = status;
      }
    }
    kill(getpid(), SIGCHLD);
  }

  /// Reports only when everything is dead, so that the account is complete and nothing can still write.
  [[noreturn]] void finish(std::optional<Limit> limit) {
    if (has_children_) processes_.kill_all();
    const std::optional<Limit> passed_at_the_end = watchdog_.final_account();
    if (!limit) limit = passed_at_the_end;
    const off_t offset = reads_input_file_ ? lseek(0, 0, SEEK_CUR) : 0;
    send_message(kChannel,
                 limit ? Message{Message::Kind::stopped, static_cast<int>(*limit), offset}
                       : Message{.kind = Message::Kind::ended,
                                 .value = status_.value_or(SIGKILL),
                                 .detail = offset,
                                 .met_process_cap = met_process_cap_},
                 {handed_out(0).get(), handed_out(1).get()});
    _exit(0);
  }

  Fd handed_out(std::size_t index) const {
    const Strings& folders = plan_.folders_to_hand_out;
    return index < folders.size() ? open_without_links(AT_FDCWD, folders[index].c_str(), O_PATH | O_DIRECTORY)
                                  : Fd{};
  }

  const Plan& plan_;
  ProcessList processes_;
  Watchdog watchdog_;
  Broker broker_;
  Fd child_events_ = watch_children();
  std::optional<Job> job_;
  std::optional<int> status_;
  bool has_children_ = true;
  bool met_process_cap_ = false;
  bool reads_input_file_ = false;
};

}  // namespace

void run_init(Plan& plan, const ReadyTask& task, int channel) noexcept {
  reset_signal_handlers(false);
  hide_command_line("blastwall-init");
  raise_wall(plan, channel);
  require(channel, Step::working_folder, chdir(task.task.cwd.c_str()) == 0);
  std::array<Fd, 3> streams;
  require(channel, Step::streams, open_streams(task.task, channel, streams));
  begin_session(std::move(streams), channel, task.task.terminal.has_value(), plan.landlock);
  give_up_privileges(plan, kChannel);
  Fd rules = plan.has_namespaces ? landlock_rules(plan) : std::move(plan.landlock);
  require(kChannel, Step::landlock, static_cast<bool>(rules));
  if (!plan.has_namespaces && task.task.terminal) allow_reopening_terminal(rules);
  Init{plan}.run(task, std::move(rules));
}

}  // namespace blastwall::wall

#include "wall/enter/lasting_init.hpp"

#include <poll.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include <csignal>
#include <list>

#include "base/child.hpp"
#include "base/proc_reading.hpp"
#include "wall/broker/broker.hpp"
#include "wall/caps/watchdog.hpp"
#include "wall/enter/call_request.hpp"
#include "wall/enter/fork_server.hpp"
#include "wall/enter/job.hpp"
#include "wall/enter/landlock.hpp"
#include "wall/enter/mounting.hpp"
#include "wall/enter/network.hpp"
#include "wall/enter/steps.hpp"
#include "wall/enter/widening.hpp"

namespace blastwall::wall {
namespace {

struct OpenCall {
  Fd caller;
  std::int64_t number = 0;  ///< In the run's log.
  Fd call_process;
  pid_t pid = 0;
  std::optional<Message> last;
  /// Only its call process and the fork server are left. The caller then need not wait for the call process's
  /// exit.
  bool is_alone = false;
  bool is_timed = true;
  std::uint64_t bytes_written = 0;
};

bool put_guards_in_place(std::vector<Mount>& guards) {
  const Fd root{open("/", O_PATH | O_CLOEXEC)};
  return std::ranges::all_of(guards, [&](Mount& guard) { return is_attached(guard) || attach(root, guard); });
}

class LastingInit final : public Broker::Owner {
 public:
  explicit LastingInit(Plan& plan)
      : plan_{plan}, processes_{plan.has_namespaces}, broker_{plan, processes_, *this} {}

  [[noreturn]] void run(Fd rules) {
    require(kChannel, Step::watchdog, child_events_ && processes_.is_ready());
    start_fork_server(std::move(rules));
    // If the run daemon dies, its channel closes, and init then has time to count what the programs have
    // used. It must not be stopped at that moment.
    prctl(PR_SET_PDEATHSIG, SIGCONT);
    send_message(kChannel, {Message::Kind::go});
    while (true) serve();
  }

  void keep_watch() noexcept override {
    if (const auto limit = watchdog_ ? watchdog_->check_if_due() : std::nullopt) finish(limit);
  }

 private:
  void start_fork_server(Fd rules) {
    SocketPair channel = make_channel();
    const long fork_server = channel.ours ? syscall(SYS_clone, SIGCHLD, nullptr, nullptr, nullptr, 0) : -1;
    if (fork_server == 0) run_fork_server(plan_, std::move(rules), channel.theirs.get());
    require(kChannel, Step::spawn, fork_server > 0);
    channel.theirs.reset();
    fork_server_ = std::move(channel.ours);
    Attachments attached;
    auto message = receive_message(fork_server_.get(), &attached);
    if (message && message->kind == Message::Kind::listener) {
      broker_.listen_on(std::move(attached[0]), kChannel);
      message = receive_message(fork_server_.get());
    }
    if (message) errno = message->value;
    require(kChannel, message ? message->step : Step::spawn, message && message->kind == Message::Kind::go);
  }

  void serve() {
    std::vector<pollfd> events{{kChannel, POLLIN, 0},
                               {child_events_.get(), POLLIN, 0},
                               {broker_.fd(), POLLIN, 0},
                               {fork_server_.get(), POLLIN, 0}};
    std::size_t next = events.size();
    for (const OpenCall& call : calls_)
      events.insert(events.end(), {{call.caller.get(), POLLIN, 0}, {call.call_process.get(), POLLIN, 0}});
    poll(events.data(), events.size(), watchdog_ ? watchdog_->millis_until_due() : -1);
    if (events[3].revents != 0) finish(std::nullopt);  // A program has killed the fork server.
    if (!broker_.on_event(events[2].revents)) finish(std::nullopt);
    for (auto call = calls_.begin(); call != calls_.end(); next += 2) {
      if (events[next].revents != 0) hear_caller(*call);
      const bool is_over = events[next + 1].revents != 0 && !hear_call_process(*call);
      call = is_over ? end_call(call) : std::next(call);
    }
    if (events[1].revents != 0 && take_child_event(child_events_)) reap();
    if (events[0].revents != 0) hear_run_daemon();
    keep_watch();
  }

  void hear_run_daemon() {
    Attachments attached;
    const auto message = receive_message(kChannel, &attached);
    if (!message)
      finish(plan_.counters.status == Status::running ? std::nullopt : std::optional{Limit::run_ended});
    if (message->kind == Message::Kind::connect) return answer_connect(kChannel, message->value);
    if (message->kind == Message::Kind::widen) return obey_widening(plan_, attached);
    // A new watchdog, because what the disk did while nothing ran here is not the run's doing.
    if (!watchdog_) watchdog_.emplace(plan_, processes_);
    OpenCall& call =
        calls_.emplace_back(OpenCall{.caller = std::move(attached[4]), .number = message->detail});
    count_timed_calls();
    if (plan_.counters.status != Status::running) finish(Limit::run_ended);
    if (const std::optional<Step> failed = start_call(call, attached)) {
      call.last = {Message::Kind::failed, errno, 0, *failed};
      end_call(std::prev(calls_.end()));
    }
  }

  void count_timed_calls() { watchdog_->set_open_calls(std::ranges::count_if(calls_, &OpenCall::is_timed)); }

  void time_only(OpenCall& latest, bool is_background) {
    for (OpenCall& call : calls_) call.is_timed &= is_background;
    latest.is_timed = !is_background;
    count_timed_calls();
  }

  std::optional<Step> start_call(OpenCall& call, const Attachments& attached) {
    auto request = read_request(attached[0]);
    if (!request) return Step::spawn;
    if (watchdog_->times_only_latest_call()) time_only(call, request->is_background);
    if (!put_guards_in_place(request->guards)) return Step::late_mount;
    refresh_caches(plan_.view);
    for (std::size_t place = 0; place < 3; ++place)
      request->task.streams[place].fd = attached[place + 1].get();
    std::array<Fd, 3> streams;
    if (!open_streams(request->task, call.caller.get(), streams)) return Step::streams;
    const auto hand_to = [&](Fd call_process) {
      call.call_process = std::move(call_process);
      return call.call_process &&
             send_message(call.call_process.get(), {Message::Kind::call},
                          {attached[0].get(), streams[0].get(), streams[1].get(), streams[2].get()});
    };
    // If the fork server can make no call process, its reason waits in the channel.
    if (!hand_to(std::move(next_call_process_)) && !hand_to(order_call_process()) && errno != EPIPE)
      return Step::spawn;
    return call.call_process ? std::nullopt : std::optional{Step::spawn};
  }

  /// Returns the channel to it.
  Fd order_call_process() const {
    SocketPair channel = make_channel();
    const bool is_ordered =
        channel.ours && send_message(fork_server_.get(), {Message::Kind::call}, {channel.theirs.get()});
    return is_ordered ? std::move(channel.ours) : Fd{};
  }

  /// A call whose caller has gone is killed. What it had put in the background in another group lives on.
  static void hear_caller(OpenCall& call) {
    const auto order = receive_message(call.caller.get());
    if (!order) call.caller.reset();
    send_message(call.call_process.get(), order.value_or(Message{Message::Kind::signal_group, SIGKILL}));
  }

  bool is_alone(const OpenCall& call) {
    const std::span<const pid_t> all = processes_.list();
    return calls_.size() == 1 && all.size() == 2 && contains(all, call.pid);
  }

  /// False once the call is over.
  bool hear_call_process(OpenCall& call) {
    const auto message = receive_message(call.call_process.get());
    if (!message) return false;
    if (message->kind == Message::Kind::go) {
      call.pid = message->value;
    } else if (message->kind == Message::Kind::suspended) {
      send_message(call.caller.get(), *message);
    } else if (!call.last) {
      call.last = message;
      call.is_alone = message->kind == Message::Kind::ended && is_alone(call);
      if (message->kind == Message::Kind::ended) call.bytes_written = std::exchange(call.last->detail, 0);
    }
    return !call.is_alone;
  }

  std::list<OpenCall>::iterator end_call(std::list<OpenCall>::iterator call) {
    // Only once the call process is reaped does the kernel count what the program wrote as written by a child
    // of ours.
    if (call->pid > 0 && !call->is_alone) waitpid(call->pid, nullptr, __WALL);
    if (const auto limit =
            watchdog_->final_account(call->is_alone ? std::optional{call->bytes_written} : std::nullopt))
      finish(limit);
    const OpenCall ended = std::move(*call);
    call = calls_.erase(call);
    count_timed_calls();
    ++calls_over_;
    Message last = ended.last.value_or(Message{Message::Kind::ended, SIGKILL});
    last.leaves_processes = !ended.is_alone && (!calls_.empty() || processes_.list().size() > 1);
    last.met_process_cap = watchdog_->has_met_process_cap(last.leaves_processes && last.value != 0);
    if (plan_.filtering.traps_changes)
      send_message(kChannel, {Message::Kind::caller, last.leaves_processes ? 1 : 0, ended.number},
                   {ended.caller.get()});
    report_state(last.leaves_processes);
    send_message(ended.caller.get(), last);
    if (ended.is_alone) {
      kill(ended.pid, SIGKILL);  // A program may have stopped it.
      waitpid(ended.pid, nullptr, __WALL);
      // With an overlay, the sandbox is about to end.
      if (!plan_.filtering.has_overlay) next_call_process_ = order_call_process();
    }
    return call;
  }

  /// Tells the run daemon whether anything but the fork server is left.
  void report_state(bool has_processes) {
    if (!has_processes) watchdog_.reset();
    send_message(kChannel, {Message::Kind::call_over, has_processes ? 1 : 0, calls_over_});
  }

  bool is_helper(pid_t child) const {
    std::array<char, 32> name;
    return trim(read_at(processes_.folder_of(child), "comm", name)) == kCallProcessName;
  }

  /// Bounded, so that a stream of dying children can't keep the watchdog waiting.
  void reap() {
    int count = 0;
    for (int status = 0; count < 256; ++count) {
      const pid_t child = waitpid(-1, &status, WNOHANG | WUNTRACED | __WALL);
      if (child <= 0) break;
      // Programs can signal these helpers, and a call would wait for one that is stopped.
      if (WIFSTOPPED(status) && is_helper(child)) kill(child, SIGCONT);
    }
    if (count == 256) kill(getpid(), SIGCHLD);
    if (!watchdog_ || !calls_.empty() || processes_.list().size() > 1) return;
    if (const auto limit = watchdog_->final_account()) finish(limit);
    report_state(false);
  }

  /// The run daemon learns of a limit only if no caller does, so that it is audited once.
  [[noreturn]] void finish(std::optional<Limit> limit) {
    processes_.kill_all();
    if (watchdog_) [[maybe_unused]]
      const auto passed = watchdog_->final_account();
    const Message last = limit ? Message{Message::Kind::stopped, static_cast<int>(*limit)}
                               : Message{Message::Kind::ended, SIGKILL};
    bool is_heard = false;
    for (const OpenCall& call : calls_) is_heard |= send_message(call.caller.get(), last);
    if (!is_heard) send_message(kChannel, last);
    _exit(0);
  }

  Plan& plan_;
  ProcessList processes_;
  std::optional<Watchdog> watchdog_;  ///< While anything runs.
  Broker broker_;
  Fd child_events_ = watch_children();
  Fd fork_server_;
  Fd next_call_process_;  ///< Forked while nothing runs, so that the next call need not wait for that.
  std::list<OpenCall> calls_;
  std::int64_t calls_over_ = 0;
};

}  // namespace

void run_lasting_init(Plan& plan, int channel) noexcept {
  hide_command_line("blastwall-init");
  raise_wall(plan, channel);
  std::array<Fd, 3> nothing;
  for (Fd& stream : nothing) stream = Fd{open("/dev/null", O_RDWR | O_CLOEXEC)};
  begin_session(std::move(nothing), channel, false, plan.landlock);
  give_up_privileges(plan, kChannel);
  Fd rules = plan.has_namespaces ? landlock_rules(plan) : std::move(plan.landlock);
  require(kChannel, Step::landlock, static_cast<bool>(rules));
  make_room_for_late_mounts(plan.view);
  LastingInit{plan}.run(std::move(rules));
}

}  // namespace blastwall::wall

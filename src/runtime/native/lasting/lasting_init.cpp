#include "runtime/native/lasting/lasting_init.hpp"

#include <poll.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include <csignal>
#include <list>

#include "runtime/native/broker/broker.hpp"
#include "runtime/native/job.hpp"
#include "runtime/native/landlock.hpp"
#include "runtime/native/lasting/request.hpp"
#include "runtime/native/lasting/spawner.hpp"
#include "runtime/native/mounting.hpp"
#include "runtime/native/network.hpp"
#include "runtime/native/process.hpp"
#include "runtime/native/wall.hpp"
#include "runtime/native/watchdog.hpp"

namespace blastwall::native {
namespace {

struct OpenCall {
  Fd caller;
  Fd leader;
  pid_t leader_pid = 0;
  std::optional<Message> last;
  /// Only its leader and the spawner are left. The caller then need not wait for the leader's exit.
  bool is_alone = false;
  std::uint64_t bytes_written = 0;
};

bool put_guards_in_place(std::vector<Mount>& guards) {
  const Fd root{open("/", O_PATH | O_CLOEXEC)};
  return std::ranges::all_of(guards, [&](Mount& guard) { return is_attached(guard) || attach(root, guard); });
}

class LastingInit final : public Broker::Owner {
 public:
  explicit LastingInit(const Plan& plan)
      : plan_{plan}, population_{plan.has_namespaces}, broker_{plan, population_, *this} {}

  [[noreturn]] void run(Fd rules) {
    require(kChannel, Step::watchdog, child_events_ && population_.is_ready());
    start_spawner(std::move(rules));
    // The channel's end now tells of the steward's death, and leaves time to count what the programs have
    // used.
    prctl(PR_SET_PDEATHSIG, 0);
    send_message(kChannel, {Message::Kind::go});
    while (true) serve();
  }

  void keep_watch() noexcept override {
    if (const auto limit = watchdog_ ? watchdog_->check_if_due() : std::nullopt) finish(limit);
  }

 private:
  void start_spawner(Fd rules) {
    SocketPair channel = make_channel();
    const long spawner = channel.ours ? syscall(SYS_clone, SIGCHLD, nullptr, nullptr, nullptr, 0) : -1;
    if (spawner == 0) run_spawner(plan_, std::move(rules), channel.theirs.get());
    require(kChannel, Step::spawn, spawner > 0);
    channel.theirs.reset();
    spawner_ = std::move(channel.ours);
    Attachments attached;
    auto message = receive_message(spawner_.get(), &attached);
    if (message && message->kind == Message::Kind::listener) {
      broker_.listen_on(std::move(attached[0]));
      message = receive_message(spawner_.get());
    }
    if (message) errno = message->value;
    require(kChannel, message ? message->step : Step::spawn, message && message->kind == Message::Kind::go);
  }

  void serve() {
    std::vector<pollfd> events{{kChannel, POLLIN, 0},
                               {child_events_.get(), POLLIN, 0},
                               {broker_.fd(), POLLIN, 0},
                               {spawner_.get(), POLLIN, 0}};
    std::size_t next = events.size();
    for (const OpenCall& call : calls_)
      events.insert(events.end(), {{call.caller.get(), POLLIN, 0}, {call.leader.get(), POLLIN, 0}});
    poll(events.data(), events.size(), watchdog_ ? watchdog_->millis_until_due() : -1);
    if (events[3].revents != 0) finish(std::nullopt);  // A program has killed the spawner.
    broker_.on_event(events[2].revents);
    for (auto call = calls_.begin(); call != calls_.end(); next += 2) {
      if (events[next].revents != 0) hear_caller(*call);
      const bool is_over = events[next + 1].revents != 0 && !hear_leader(*call);
      call = is_over ? end_call(call) : std::next(call);
    }
    if (events[1].revents != 0 && take_child_event(child_events_)) reap();
    if (events[0].revents != 0) hear_steward();
    keep_watch();
  }

  void hear_steward() {
    Attachments attached;
    const auto message = receive_message(kChannel, &attached);
    if (!message)
      finish(plan_.counters.status == Status::running ? std::nullopt : std::optional{Limit::run_ended});
    if (message->kind == Message::Kind::connect) return answer_connect(kChannel, message->value);
    // A new watchdog, because what the disk did while nothing ran here is not the run's doing.
    if (!watchdog_) watchdog_.emplace(plan_, population_);
    OpenCall& call = calls_.emplace_back(OpenCall{.caller = std::move(attached[4])});
    watchdog_->set_open_calls(calls_.size());
    if (plan_.counters.status != Status::running) finish(Limit::run_ended);
    if (const std::optional<Step> failed = start_call(call, attached)) {
      call.last = {Message::Kind::failed, errno, 0, *failed};
      end_call(std::prev(calls_.end()));
    }
  }

  std::optional<Step> start_call(OpenCall& call, const Attachments& attached) {
    auto request = read_request(attached[0]);
    if (!request) return Step::spawn;
    if (!put_guards_in_place(request->guards)) return Step::late_mount;
    for (std::size_t place = 0; place < 3; ++place)
      request->task.streams[place].fd = attached[place + 1].get();
    std::array<Fd, 3> streams;
    if (!open_streams(request->task, call.caller.get(), streams)) return Step::streams;
    const auto hand_to = [&](Fd leader) {
      call.leader = std::move(leader);
      return call.leader &&
             send_message(call.leader.get(), {Message::Kind::call},
                          {attached[0].get(), streams[0].get(), streams[1].get(), streams[2].get()});
    };
    // If the spawner can make no leader, its reason waits in the channel.
    if (!hand_to(std::move(next_leader_)) && !hand_to(order_leader()) && errno != EPIPE) return Step::spawn;
    return call.leader ? std::nullopt : std::optional{Step::spawn};
  }

  /// Returns the channel to it.
  Fd order_leader() const {
    SocketPair channel = make_channel();
    const bool is_ordered =
        channel.ours && send_message(spawner_.get(), {Message::Kind::call}, {channel.theirs.get()});
    return is_ordered ? std::move(channel.ours) : Fd{};
  }

  /// A call whose caller has gone is killed. What it had put in the background in another group lives on.
  static void hear_caller(OpenCall& call) {
    const auto order = receive_message(call.caller.get());
    if (!order) call.caller.reset();
    send_message(call.leader.get(), order.value_or(Message{Message::Kind::signal_group, SIGKILL}));
  }

  bool is_alone(const OpenCall& call) {
    const std::span<const pid_t> processes = population_.list();
    return calls_.size() == 1 && processes.size() == 2 && contains(processes, call.leader_pid);
  }

  /// False once the call is over.
  bool hear_leader(OpenCall& call) {
    const auto message = receive_message(call.leader.get());
    if (!message) return false;
    if (message->kind == Message::Kind::go) {
      call.leader_pid = message->value;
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
    // Only once the leader is reaped does the kernel count what the program wrote as written by a child of
    // ours.
    if (call->leader_pid > 0 && !call->is_alone) waitpid(call->leader_pid, nullptr, __WALL);
    if (const auto limit =
            watchdog_->settle(call->is_alone ? std::optional{call->bytes_written} : std::nullopt))
      finish(limit);
    const OpenCall ended = std::move(*call);
    call = calls_.erase(call);
    watchdog_->set_open_calls(calls_.size());
    ++calls_over_;
    Message last = ended.last.value_or(Message{Message::Kind::ended, SIGKILL});
    last.leaves_processes = !ended.is_alone && (!calls_.empty() || population_.list().size() > 1);
    report_state(last.leaves_processes);
    send_message(ended.caller.get(), last);
    if (ended.is_alone) {
      kill(ended.leader_pid, SIGKILL);  // So that the wait ends, whatever was done to it.
      waitpid(ended.leader_pid, nullptr, __WALL);
      // With an overlay, the sandbox is about to end.
      if (!plan_.filtering.has_overlay) next_leader_ = order_leader();
    }
    return call;
  }

  /// Tells the steward whether anything but the spawner is left.
  void report_state(bool has_processes) {
    if (!has_processes) watchdog_.reset();
    send_message(kChannel, {Message::Kind::call_over, has_processes ? 1 : 0, calls_over_});
  }

  /// Bounded, so that a stream of dying children can't keep the watchdog waiting.
  void reap() {
    int count = 0;
    while (count < 256 && waitpid(-1, nullptr, WNOHANG | __WALL) > 0) ++count;
    if (count == 256) kill(getpid(), SIGCHLD);
    if (!watchdog_ || !calls_.empty() || population_.list().size() > 1) return;
    if (const auto limit = watchdog_->settle()) finish(limit);
    report_state(false);
  }

  /// The steward learns of a limit only if no caller does, so that it is audited once.
  [[noreturn]] void finish(std::optional<Limit> limit) {
    population_.kill_all();
    if (watchdog_) [[maybe_unused]]
      const auto passed = watchdog_->settle();
    const Message last = limit ? Message{Message::Kind::stopped, static_cast<int>(*limit)}
                               : Message{Message::Kind::ended, SIGKILL};
    bool is_heard = false;
    for (const OpenCall& call : calls_) is_heard |= send_message(call.caller.get(), last);
    if (!is_heard) send_message(kChannel, last);
    _exit(0);
  }

  const Plan& plan_;
  Population population_;
  std::optional<Watchdog> watchdog_;  ///< While anything runs.
  Broker broker_;
  Fd child_events_ = watch_children();
  Fd spawner_;
  Fd next_leader_;  ///< Forked while nothing runs, so that the next call need not wait for that.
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
  LastingInit{plan}.run(std::move(rules));
}

}  // namespace blastwall::native

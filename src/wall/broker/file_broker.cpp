#include "wall/broker/file_broker.hpp"

#include <poll.h>
#include <sys/eventfd.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/timerfd.h>

#include <csignal>
#include <deque>
#include <set>

#include "base/blocked_signals.hpp"
#include "base/clock.hpp"
#include "base/files.hpp"
#include "base/host.hpp"
#include "wall/broker/file_calls.hpp"
#include "wall/broker/sockets.hpp"
#include "wall/enter/call_request.hpp"

namespace blastwall::wall {
namespace {

// Since Linux 6.6: the broker runs on the processor of the thread that waits for it.
constexpr unsigned long kSetFlags = _IOW('!', 4, std::uint64_t);
constexpr unsigned long kWakeOnSameProcessor = 1;

/// So long without a call counts as idle. A call that has to wait is tried again as often.
constexpr int kPauseMillis = 2;
constexpr std::chrono::milliseconds kLongestWithoutTending{20};
constexpr std::chrono::milliseconds kQuietBeforeSettling{500};
constexpr std::size_t kMostNotes = 20;

/// A thread's id in the sandbox's pid namespace, or 0.
std::uint32_t number_inside(pid_t thread) {
  const std::string status =
      read_file(concat("/proc/", std::to_string(thread), "/status"), 1U << 20U).value_or("");
  const std::size_t line = status.find("\nNSpid:");
  if (line == std::string::npos) return 0;
  const std::string_view last =
      std::string_view{status}.substr(status.rfind('\t', status.find('\n', line + 1)));
  return static_cast<std::uint32_t>(number_after(last, "\t"));
}

class Loop {
 public:
  Loop(const Plan& plan, const ChangeKeepers& history, mode_t own_umask, Fd orders, Fd socket)
      : plan_{plan},
        rights_{plan},
        keeper_{history.open([this](const std::function<void()>& work) { receive_during(work); })},
        guard_{history.open_guard(*keeper_)},
        covers_{rights_.as_user([&] { return Covers{plan, *guard_, init_}; })},
        guarded_{*guard_, covers_, rights_},
        calls_{plan, *keeper_, *guard_, guarded_, rights_, own_umask},
        socket_{std::move(socket)} {
    clients_.push_back(std::move(orders));
  }

  Strings run(std::uint64_t call) {
    if (!rights_.is_in_force())
      return {"the file broker can't give up root's rights, so the sandbox was ended"};
    if (call != 0) begin_call(call);
    while (clients_[0]) turn();
    // With no namespaces, a program can outlive an init that was killed. The listener hangs up after the
    // last.
    pollfd event{listener_.get(), 0, 0};
    if (listener_ && !plan_.has_namespaces && poll(&event, 1, 0) == 0) {
      listener_.reset();
      rights_.as_user([&] { keeper_->await_writers(); });
    }
    init_.reset();
    settle_guard(false);
    std::ranges::move(rights_.as_user([&] { return keeper_->finish(); }), std::back_inserter(notes_));
    std::ranges::move(calls_.take_refused_writes(), std::back_inserter(notes_));
    charge();
    return std::move(notes_);
  }

 private:
  void turn() {
    events_ = {{listener_.get(), POLLIN, 0},
               {socket_.get(), POLLIN, 0},
               {ticker_.get(), POLLIN, 0},
               {covers_.fd(), POLLIN, 0}};
    for (const Fd& client : clients_) events_.push_back({client.get(), POLLIN, 0});
    int patience = waiting_.empty() ? patience_ : kPauseMillis;
    if (const auto due = guard_patience()) patience = patience < 0 ? *due : std::min(patience, *due);
    if (is_ticking_) patience = -1;
    if (!received_.empty()) patience = 0;
    bool is_idle = poll(events_.data(), events_.size(), patience) == 0 && received_.empty();
    if (events_[0].revents != 0 && !receive()) listener_.reset();
    if (events_[3].revents != 0) rights_.as_user([&] { covers_.on_event(is_ticking_); });
    if (guarded_.has_stand_ins()) guarded_.offer_stand_ins();
    claim();
    for (std::size_t index = 0; index < clients_.size(); ++index) {
      if (events_[index + 4].revents != 0) obey(clients_[index]);
    }
    clients_.erase(std::remove_if(clients_.begin() + 1, clients_.end(), std::logical_not{}), clients_.end());
    if (Fd client{events_[1].revents != 0 ? accept4(socket_.get(), nullptr, nullptr, SOCK_CLOEXEC) : -1})
      clients_.push_back(std::move(client));
    if (!received_.empty()) {
      const seccomp_notif notice = received_.front();
      received_.pop_front();
      serve(notice);
    }
    if (std::uint64_t ticks = 0; events_[2].revents != 0 && read(ticker_.get(), &ticks, sizeof ticks) > 0) {
      is_idle = !std::exchange(has_served_, false);
      set_ticking(!is_idle);
    }
    if (is_idle || Clock::now() >= tending_due_) tend(is_idle);
  }

  /// While calls come thick and fast, a time limit on each wait would cost as much as the call.
  void set_ticking(bool ticks) {
    if (ticks == is_ticking_) return;
    const timespec pause{0, ticks ? kPauseMillis * 1'000'000L : 0};
    const itimerspec times{pause, pause};
    is_ticking_ = timerfd_settime(ticker_.get(), 0, &times, nullptr) == 0 && ticks;
    plan_.writes->is_broker_busy = is_ticking_;
  }

  /// False once the filter's last process has gone.
  bool receive() {
    pollfd event = events_[0];
    // With several threads at work, more calls may wait, and a signal would still fail those.
    do {
      if ((event.revents & POLLIN) == 0) return false;
      seccomp_notif notice{};
      if (ioctl(listener_.get(), SECCOMP_IOCTL_NOTIF_RECV, &notice) != 0) break;
      received_.push_back(notice);
      crowded_ = std::exchange(last_thread_, notice.pid) != notice.pid ? kCrowdedFor
                                                                       : crowded_ - (crowded_ > 0 ? 1 : 0);
    } while (crowded_ > 0 && poll(&event, 1, 0) > 0);
    return true;
  }

  /// Until a call is received, a signal fails it with EINTR.
  void receive_during(const std::function<void()>& work) {
    const Fd done{eventfd(0, EFD_CLOEXEC)};
    std::array<pollfd, 2> events{{{listener_.get(), POLLIN, 0}, {done.get(), POLLIN, 0}}};
    std::deque<seccomp_notif> received;
    std::jthread receiver{[&](const std::stop_token& stop) {
      const std::stop_callback wake{stop, [&] { eventfd_write(done.get(), 1); }};
      while (done && poll(events.data(), events.size(), -1) > 0 && events[1].revents == 0 &&
             (events[0].revents & POLLIN) != 0) {
        seccomp_notif notice{};
        if (ioctl(events[0].fd, SECCOMP_IOCTL_NOTIF_RECV, &notice) == 0) received.push_back(notice);
      }
    }};
    work();
    receiver = {};
    received_.insert(received_.end(), received.begin(), received.end());
  }

  void serve(const seccomp_notif& notice) {
    const TrappedCall call{listener_.get(), notice};
    if (call.number() == SYS_connect && plan_.has_namespaces && stays_inside(plan_, call))
      return call.give(Answer::proceed());
    has_served_ = true;
    last_served_ = Clock::now();
    set_ticking(true);
    const std::uint64_t number = open_calls_.size() > 1 || has_background_ ? call_of(call) : 0;
    const bool is_background = has_background_ && !open_calls_.contains(number);
    keeper_->charge_to(is_background ? 0 : number, is_background);
    Answer answer = calls_.answer(call);
    claim();
    if (answer.kind == Answer::Kind::later) return waiting_.push_back(notice);
    if (answer.kind == Answer::Kind::for_init) {
      seccomp_notif for_init = notice;
      if (plan_.has_namespaces) for_init.pid = number_inside(call.thread());
      if (for_init.pid != 0 && send_packet(init_.get(), std::as_bytes(std::span{&for_init, 1}), {})) return;
      answer = Answer::failure(EAGAIN);
    }
    call.give(std::move(answer));
    patience_ = kPauseMillis;
  }

  static std::uint64_t call_of(const TrappedCall& call) {
    rlimit number{};
    return prlimit(call.thread(), kCallNumberLimit, nullptr, &number) == 0 ? number.rlim_max : 0;
  }

  /// The milliseconds until `tend_guard` has something to do, if it ever has.
  std::optional<int> guard_patience() const {
    if (guarded_.has_stand_ins()) return kPauseMillis;
    if (watch_due_ || guard_->has_unclaimed()) return kLongestWithoutTending.count() / 2;
    return open_calls_.empty() && guard_->is_unsettled() ? std::optional<int>{kQuietBeforeSettling.count()}
                                                         : std::nullopt;
  }

  void claim() {
    if (guard_->has_unclaimed()) rights_.as_user([&] { guard_->claim(); });
  }

  void tend_guard() {
    const auto now = Clock::now();
    if (watch_due_ && now >= *watch_due_) {
      const bool goes_on = rights_.as_user([&] { return covers_.watch(); });
      watch_due_ = goes_on ? std::optional{now + kLongestWithoutTending} : std::nullopt;
    }
    // Background processes have no call whose end would do this.
    if (open_calls_.empty() && guard_->is_unsettled() && now >= last_served_ + kQuietBeforeSettling)
      settle_guard(true);
  }

  void settle_guard(bool has_processes) {
    guarded_.offer_stand_ins(!has_processes);
    for (std::string& note : rights_.as_user([&] { return guard_->settle(has_processes); })) {
      if (notes_.size() < kMostNotes && !contains(notes_, note)) notes_.push_back(std::move(note));
    }
  }

  void tend(bool is_idle) {
    tend_guard();
    const int due = rights_.as_user([&] { return keeper_->tend(is_idle); });
    if (is_idle) patience_ = due;
    charge();
    tending_due_ = Clock::now() + kLongestWithoutTending;
    for (const seccomp_notif& notice : std::exchange(waiting_, {})) serve(notice);
  }

  void charge() const {
    WriteAccount& writes = *plan_.writes;
    writes.file_growth = keeper_->bytes_added();
    writes.raise_to(writes.earlier + writes.file_growth, plan_.counters);
  }

  void begin_call(std::uint64_t call) {
    if (call == 0) return;  // A launched agent is no call.
    open_calls_.insert(call);
    rights_.as_user([&] {
      keeper_->begin_call(call);
      if (plan_.lasts && init_) covers_.refresh();
    });
  }

  void obey(Fd& client) {
    Attachments attached;
    const auto order = receive_message(client.get(), &attached);
    if (!order) return client.reset();
    if (order->kind == Message::Kind::listener) {
      listener_ = std::move(attached[0]);
      init_ = std::move(attached[1]);
      ioctl(listener_.get(), kSetFlags, kWakeOnSameProcessor);
      watch_due_ = Clock::now() +
                   (plan_.lasts || !plan_.view.covers.empty() ? Clock::duration{} : kLongestWithoutTending);
      return;
    }
    if (order->kind == Message::Kind::suspended) {
      if (send_message(client.get(), {Message::Kind::go})) static_cast<void>(receive_message(client.get()));
      return;
    }
    const auto call = static_cast<std::uint64_t>(order->detail);
    Strings notes;
    if (order->kind == Message::Kind::call) begin_call(call);
    if (order->kind == Message::Kind::ask) rights_.as_user([&] { keeper_->cut(); });
    const bool ends_call =
        order->kind == Message::Kind::call_over || (order->kind == Message::Kind::call && order->value != 0);
    if (ends_call) calls_.forget_threads();
    if (ends_call && open_calls_.erase(call) > 0) {
      if (order->value == 0) open_calls_.clear();
      if (order->kind == Message::Kind::call_over) has_background_ = order->value != 0;
      settle_guard(order->value != 0);
      notes = std::exchange(notes_, {});
      std::ranges::move(calls_.take_refused_writes(), std::back_inserter(notes));
      std::ranges::move(rights_.as_user([&] { return keeper_->end_call(call, order->value != 0); }),
                        std::back_inserter(notes));
    }
    charge();
    patience_ = kPauseMillis;
    const Fd text = notes.empty() ? Fd{} : memory_file(join(notes, {"\0", 1})).value_or(Fd{});
    send_message(client.get(), {text ? Message::Kind::note : Message::Kind::go}, {text.get()});
  }

  static constexpr int kCrowdedFor = 16;

  const Plan& plan_;
  ProgramRights rights_;
  std::unique_ptr<ChangeKeeper> keeper_;
  std::unique_ptr<ChangeGuard> guard_;
  Fd init_;
  Covers covers_;
  GuardedCalls guarded_;
  FileCalls calls_;
  Fd socket_;
  std::vector<Fd> clients_;  ///< The first is the thread's owner.
  Fd listener_;
  Fd ticker_{timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC | TFD_NONBLOCK)};
  bool is_ticking_ = false;
  bool has_served_ = false;  ///< Since the last tick.
  bool has_background_ = false;
  std::vector<pollfd> events_;
  std::deque<seccomp_notif> received_;
  std::vector<seccomp_notif> waiting_;
  std::set<std::uint64_t> open_calls_;
  std::uint32_t last_thread_ = 0;
  int crowded_ = 0;  ///< For how many more calls several threads count as being at work.
  int patience_ = -1;
  Clock::time_point tending_due_;
  Clock::time_point last_served_;
  /// A short call in a project without secrets is spared the watch.
  std::optional<Clock::time_point> watch_due_;
  Strings notes_;
};

}  // namespace

FileBroker::FileBroker(const Plan& plan, const ChangeKeepers& history, std::uint64_t call, Fd socket) {
  const BlockedSignals blocked;  // They are for the other threads.
  thread_ = std::thread{[&, call, own_umask = current_umask(), socket = std::move(socket)]() mutable {
    notes_ = Loop{plan, history, own_umask, std::move(orders_.theirs), std::move(socket)}.run(call);
  }};
}

void FileBroker::listen_on(const Attachments& attached) const {
  send_message(orders_.ours.get(), {Message::Kind::listener}, {attached[0].get(), attached[1].get()});
}

void FileBroker::begin_call(std::uint64_t call) const {
  if (send_message(orders_.ours.get(), {Message::Kind::call, 0, static_cast<std::int64_t>(call)}))
    static_cast<void>(receive_message(orders_.ours.get()));
}

void FileBroker::end_call(std::uint64_t call, bool leaves_processes) const {
  if (send_message(orders_.ours.get(),
                   {Message::Kind::call_over, leaves_processes ? 1 : 0, static_cast<std::int64_t>(call)}))
    static_cast<void>(receive_message(orders_.ours.get()));
}

void FileBroker::pause_during(const std::function<void()>& work) const {
  const int orders = orders_.ours.get();
  const bool is_paused = send_message(orders, {Message::Kind::suspended}) && receive_message(orders);
  work();
  if (is_paused) send_message(orders, {Message::Kind::resume});
}

Strings FileBroker::finish() {
  shutdown(orders_.ours.get(), SHUT_RDWR);
  if (thread_.joinable()) thread_.join();
  return std::exchange(notes_, {});
}

}  // namespace blastwall::wall

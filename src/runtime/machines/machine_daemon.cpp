#include "runtime/machines/machine_daemon.hpp"

#include <sys/prctl.h>
#include <sys/socket.h>

#include <list>
#include <utility>

#include "base/daemon.hpp"
#include "base/files.hpp"
#include "base/path.hpp"
#include "base/process.hpp"
#include "policy/grants.hpp"
#include "runtime/daemon_client.hpp"
#include "runtime/machines/guest.hpp"
#include "runtime/machines/guest_view.hpp"

namespace blastwall::machines {
namespace {

using wall::Message;

constexpr int kLongestPauseMillis = 200;
constexpr std::chrono::seconds kPauseBetweenLooks{2};

void send_text(const Fd& caller, Message::Kind kind, std::string_view text) {
  const Fd file = memory_file(text).value_or(Fd{});
  wall::send_message(caller.get(), {kind}, {file.get()});
}

bool has_gone(const Fd& caller) {
  pollfd event{caller.get(), POLLRDHUP, 0};
  return poll(&event, 1, 0) > 0;
}

bool has_taken(Clock::time_point since, std::uint64_t micros) {
  return std::cmp_greater_equal((Clock::now() - since) / std::chrono::microseconds{1}, micros);
}

struct Caller {
  Fd socket;
  bool has_call = false;  ///< It waits for the call's final message.
  bool is_running = false;
  std::uint64_t call = 0;  ///< Its number in the run's log.
};

class MachineDaemon {
 public:
  MachineDaemon(const Backend& backend, const Launch& launch, Fd listener)
      : backend_{backend},
        launch_{launch},
        traits_{backend.traits(launch.run.policy)},
        listener_{std::move(listener)},
        lasts_{listener_} {}

  void admit(Fd socket) { callers_.push_back({std::move(socket)}); }

  void run() {
    for (bool stays = true; stays;) {
      while (!final_message_) serve();
      // The values of secrets and the cause of a loss are nowhere else, and the run's next call needs them.
      stays = lasts_ && (!launch_.run.policy.secrets.empty() || !loss_.empty()) && !has_failed_to_start() &&
              launch_.run.counters.status == Status::running && !is_abandoned();
      shut_down(stays);
    }
  }

 private:
  /// The next caller's environment may be better than this process's.
  bool has_failed_to_start() const { return !guest_ && final_message_->kind == Message::Kind::refused; }

  void shut_down(bool stays) {
    if (has_failed_to_start()) gather_calls();
    const ControlSocket place = control_socket(launch_.run.policy, traits_.runtime);
    const auto lock = lasts_ && !stays && place.has_socket() ? place.lock() : Fd{};
    if (!stays) listener_.reset();
    guest_.reset();
    look(false);
    if (lock && *lock) place.remove();
    const auto limit = static_cast<Limit>(final_message_->value);
    bool is_heard = false;
    for (const Caller& caller : callers_) {
      if (!caller.has_call) continue;
      const Fd file = memory_file(final_text_).value_or(Fd{});
      is_heard |= final_message_->kind == Message::Kind::refused
                      ? send_refusal(caller.socket, refusal_)
                      : wall::send_message(caller.socket.get(), *final_message_, {file.get()});
    }
    if (!is_heard && lasts_ && final_message_->kind == Message::Kind::stopped && limit != Limit::run_ended)
      launch_.monitor->on_limit(limit);
    callers_.clear();
    final_message_.reset();
  }

  /// Calls that queued while a machine failed to start get the same failure, so that none repeats the slow
  /// attempt.
  void gather_calls() {
    while (lasts_ && admit_next()) {
    }
    for (Caller& caller : callers_) {
      pollfd event{caller.socket.get(), POLLIN, 0};
      Attachments attached;
      if (!caller.has_call && poll(&event, 1, kLongestPauseMillis) > 0)
        caller.has_call = wall::receive_message(caller.socket.get(), &attached).has_value();
    }
  }

  bool admit_next() {
    Fd socket{accept4(listener_.get(), nullptr, nullptr, SOCK_CLOEXEC)};
    if (!socket) return false;
    if (wall::send_message(socket.get(), kGreeting)) admit(std::move(socket));
    return true;
  }

  void end(Message word, std::string text = {}) {
    if (final_message_) return;
    final_message_ = word;
    final_text_ = std::move(text);
  }
  void stop(Limit limit) { end({Message::Kind::stopped, static_cast<int>(limit)}); }
  void refuse(const Failure& why) {
    if (!final_message_) refusal_ = why;
    end({Message::Kind::refused});
  }
  std::size_t running_calls() const { return std::ranges::count_if(callers_, &Caller::is_running); }

  void serve() {
    std::vector<pollfd> events{{listener_.get(), POLLIN, 0},
                               {guest_ ? guest_->connection().alarm() : -1, POLLIN, 0}};
    for (const Caller& caller : callers_) events.push_back({caller.socket.get(), POLLIN, 0});
    poll(events.data(), events.size(), kLongestPauseMillis);
    std::size_t index = 2;
    for (Caller& caller : callers_) {
      if (events[index++].revents != 0 && !final_message_) hear(caller);
    }
    callers_.remove_if([](const Caller& caller) { return !caller.socket; });
    if (events[0].revents != 0 && !final_message_) admit_next();
    handle_breach();
    if (launch_.run.counters.status != Status::running ||
        (lasts_ ? is_abandoned() || is_machine_idle() : callers_.empty()))
      stop(Limit::run_ended);
    if (guest_ && (guest_->connection().has_processes() != has_processes_ || Clock::now() >= next_look_) &&
        running_calls() == 0)
      look(guest_->connection().has_processes());
  }

  bool is_abandoned() const {
    const auto limit =
        std::max<Clock::duration>(std::chrono::microseconds{launch_.run.policy.tuning.idle_micros},
                                  guest_ ? Clock::duration{} : kPauseBetweenLooks);
    return (callers_.empty() && Clock::now() - last_call_ >= limit) ||
           !control_socket(launch_.run.policy, traits_.runtime).has_socket();
  }

  /// Whoever started the run may have been killed, and no machine outlives that by more than the time limit.
  bool is_machine_idle() const { return guest_ && callers_.empty() && has_taken(last_call_, time_limit()); }
  std::uint64_t time_limit() const { return caps_in_force(launch_.run.policy).exec_micros; }

  bool handle_breach() {
    const std::optional<Breach> breach =
        guest_ && !final_message_ ? guest_->connection().breach() : std::nullopt;
    if (!breach) return false;
    if (breach->limit || launch_.run.counters.status != Status::running) {
      stop(breach->limit.value_or(Limit::run_ended));
    } else if (guest_->ran_out_of_memory()) {
      stop(Limit::memory);
    } else {
      if (std::ranges::none_of(callers_, &Caller::has_call)) loss_ = guest_->explain(*breach);
      refuse({guest_->explain(*breach) + (traits_.copies_files ? ". Nothing of this call came back" : "")});
    }
    return true;
  }

  void look(bool has_processes) {
    if (lasts_ && (has_processes || has_processes_)) launch_.monitor->look(has_processes);
    has_processes_ = has_processes;
    next_look_ = Clock::now() + kPauseBetweenLooks;
  }

  void hear(Caller& caller) {
    Attachments attached;
    const auto message = wall::receive_message(caller.socket.get(), &attached);
    if (!message) {
      caller = {};
      if (guest_) guest_->connection().set_open_calls(running_calls());
    } else if (message->kind == Message::Kind::call) {
      caller.has_call = true;
      caller.call = static_cast<std::uint64_t>(message->detail);
      begin_call(caller, attached[0]);
    } else if (message->kind == Message::Kind::call_over && caller.is_running) {
      finish_call(caller);
    } else if (message->kind == Message::Kind::failed && guest_) {
      guest_->connection().declare({std::nullopt, "the stream of a call was cut"});
    } else if (message->kind == Message::Kind::end_processes) {
      stop(Limit::run_ended);
    } else {
      wall::send_message(caller.socket.get(),
                         {Message::Kind::go, guest_ && guest_->connection().await_report(false) ? 1 : 0});
    }
    last_call_ = Clock::now();
  }

  Result<> start_guest(const Caller& caller, const std::vector<link::Share>& shares) {
    const Order order{
        launch_.run.policy,
        launch_.run.counters,
        caps_in_force(launch_.run.policy),
        shares,
        [&](std::string_view line) { send_text(caller.socket, Message::Kind::note, line); },
        [&] { return launch_.run.counters.status != Status::running || has_gone(caller.socket); }};
    BW_TRY(guest_, Guest::start(backend_, launch_, order));
    return {};
  }

  /// Copying in isn't charged as time, so it needs its own time limit. A new machine is dropped if its caller
  /// leaves.
  Result<> push(const std::vector<link::Share>& shares, const Caller& caller, bool is_new) {
    guest_->connection().watch([&, began = Clock::now()]() -> std::optional<Breach> {
      if (is_new && has_gone(caller.socket)) return Breach{Limit::run_ended};
      if (!has_taken(began, std::max(time_limit(), 60 * kMillion))) return std::nullopt;
      return Breach{std::nullopt, "copying the files in takes too long; raise --max-exec-seconds"};
    });
    Result<> pushed = guest_->push(shares);
    guest_->connection().watch({});
    return pushed;
  }

  void begin_call(Caller& caller, const Fd& file) {
    const auto shares = read_shares(file);
    if (!shares) return refuse(shares.error());
    const bool is_new = !guest_;
    const Policy* widened = lasts_ ? launch_.monitor->widened() : nullptr;
    if (widened != nullptr && is_new) launch_.monitor->adopt();
    const bool is_outdated = widened != nullptr && !machine_serves_both(launch_.run.policy, *widened);
    if (!is_new && (guest_->connection().breach() ||
                    (running_calls() == 0 && (is_outdated || !guest_->suits(*shares))))) {
      const std::optional<Breach> breach = guest_->connection().breach();
      if ((breach && breach->limit) || running_calls() > 0) return;
      if (breach) loss_ = guest_->explain(*breach);
      return end({Message::Kind::resume});
    }
    if (!loss_.empty()) {
      send_text(
          caller.socket, Message::Kind::note,
          std::exchange(loss_, {}) + ". This call gets a new one, without its /tmp and background processes");
    }
    if (const Result<> started = is_new ? start_guest(caller, *shares) : Result<>{}; !started) {
      if (launch_.run.counters.status != Status::running) return stop(Limit::run_ended);
      if (has_gone(caller.socket)) return end({Message::Kind::resume});
      if (started.error().is(Fault::no_money_left)) return stop(Limit::cost);
      const std::string_view name = name_of(traits_.runtime);
      Failure failure = nothing_run(concat(name, ": ", started.error().message),
                                    concat("`blastwall doctor --runtime ", name, "` says more"))
                            .value();
      failure.cause = started.error().message;
      return refuse(failure);
    }
    const Fd stream = push(*shares, caller, is_new) ? guest_->connection().open(link::Service::call) : Fd{};
    if (const auto breach = guest_->connection().breach(); breach && !breach->limit && running_calls() == 0)
      return refuse(nothing_run(guest_->explain(*breach), "The workspace is unchanged").value());
    if (handle_breach()) return;
    if (!stream) {
      send_refusal(caller.socket, {"the run has too many open calls and connections"});
      caller = {};
      return;
    }
    launch_.run.counters.set_wall(Wall{traits_.runtime});
    caller.is_running = true;
    guest_->connection().set_open_calls(running_calls());
    wall::send_message(caller.socket.get(), {Message::Kind::connected}, {stream.get()});
  }

  /// The call counts as open meanwhile, so the cap on time bounds a guest that sends its files slowly.
  void finish_call(Caller& caller) {
    guest_->connection().watch([&] {
      return !lasts_ && has_gone(caller.socket) ? std::optional{Breach{Limit::run_ended}} : std::nullopt;
    });
    const Result<Strings> notes =
        guest_->connection().await_report(!lasts_) ? guest_->pull(launch_.history, caller.call) : fail("");
    guest_->connection().watch({});
    if (!notes) return static_cast<void>(handle_breach());
    caller.is_running = false;
    guest_->connection().set_open_calls(running_calls());
    if (!lasts_) return end({Message::Kind::ended}, join(*notes, ". "));
    look(guest_->connection().has_processes());
    caller.has_call = false;
    send_text(caller.socket, Message::Kind::ended, join(*notes, ". "));
  }

  const Backend& backend_;
  const Launch& launch_;
  Traits traits_;
  Fd listener_;
  bool lasts_;
  std::list<Caller> callers_;
  std::unique_ptr<Guest> guest_;
  std::optional<Message> final_message_;
  std::string final_text_;
  Failure refusal_;
  std::string loss_;  ///< Why the machine was lost between two calls.
  Clock::time_point last_call_ = Clock::now();
  Clock::time_point next_look_;
  bool has_processes_ = false;
};

std::string& folder_left() {
  static std::string folder;
  return folder;
}

ProcessMarks::Mark become_machine_daemon(const LiveRun& run, const Fd& kept) {
  folder_left() = callers_folder();
  detach_from_caller("blastwall-keeper", {kept.get()});
  prctl(PR_SET_DUMPABLE, 0);  // A core dump would hold the secrets.
  allow_descriptors();
  return run.marks.mark(getpid(), ProcessMarks::Role::helper);
}

}  // namespace

std::string callers_folder() {
  return folder_left().empty() ? resolve_path("/proc/self/cwd") : folder_left();
}

bool machine_serves_both(const Policy& before, const Policy& after) {
  return differ_only_in_rules(before, after) && before.has_proxy() == after.has_proxy() &&
         opens_tls(before) == opens_tls(after) &&
         proxy_ports_of(before).size() == proxy_ports_of(after).size();
}

void serve_one_call(const Backend& backend, const Launch& launch, Fd caller) noexcept {
  const auto mark = become_machine_daemon(launch.run, caller);
  MachineDaemon daemon{backend, launch, {}};
  daemon.admit(std::move(caller));
  daemon.run();
  _exit(0);
}

void serve_lasting_run(const Backend& backend, const Launch& launch, Fd listener) noexcept {
  const auto mark = become_machine_daemon(launch.run, listener);
  MachineDaemon{backend, launch, std::move(listener)}.run();
  _exit(0);
}

}  // namespace blastwall::machines

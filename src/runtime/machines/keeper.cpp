#include "runtime/machines/keeper.hpp"

#include <sys/prctl.h>
#include <sys/socket.h>

#include <list>
#include <utility>

#include "base/files.hpp"
#include "base/process.hpp"
#include "runtime/machines/guest.hpp"
#include "runtime/machines/guest_view.hpp"
#include "runtime/native/sandbox.hpp"

namespace blastwall::machines {
namespace {

using native::Message;

constexpr int kLongestPauseMillis = 200;
constexpr std::chrono::seconds kPauseBetweenLooks{2};

void send_text(const Fd& caller, Message::Kind kind, std::string_view text) {
  const Fd file = memory_file(text).value_or(Fd{});
  native::send_message(caller.get(), {kind}, {file.get()});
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
  bool has_call = false;  ///< It waits for a last word.
  bool is_running = false;
};

class Keeper {
 public:
  Keeper(const Backend& backend, const Launch& launch, Fd listener)
      : backend_{backend},
        launch_{launch},
        traits_{backend.traits(launch.policy)},
        listener_{std::move(listener)},
        lasts_{listener_} {}

  void admit(Fd socket) { callers_.push_back({std::move(socket)}); }

  void run() {
    for (bool stays = true; stays;) {
      while (!last_word_) serve();
      // The values of secrets are nowhere else, and the run's next machine needs them.
      stays = lasts_ && !launch_.policy.secrets.empty() && !has_failed_to_start() &&
              launch_.counters.status == Status::running && !is_abandoned();
      wind_up(stays);
    }
  }

 private:
  /// The next caller's environment may be better than this process's.
  bool has_failed_to_start() const { return !guest_ && last_word_->kind == Message::Kind::refused; }

  void wind_up(bool stays) {
    if (has_failed_to_start()) gather_calls();
    const native::MeetingPlace place = meeting_place(launch_.policy, traits_);
    const auto lock = lasts_ && !stays && place.has_socket() ? place.lock() : Fd{};
    if (!stays) listener_.reset();
    guest_.reset();
    look(false);
    if (lock && *lock) place.remove();
    const auto limit = static_cast<Limit>(last_word_->value);
    bool is_heard = false;
    for (const Caller& caller : callers_) {
      if (!caller.has_call) continue;
      const Fd file = memory_file(last_text_).value_or(Fd{});
      is_heard |= native::send_message(caller.socket.get(), *last_word_, {file.get()});
    }
    if (!is_heard && lasts_ && last_word_->kind == Message::Kind::stopped && limit != Limit::run_ended)
      launch_.minder->on_limit(limit);
    callers_.clear();
    last_word_.reset();
  }

  /// Those who came while a machine failed to start hear the same cause. Each would fail as slowly.
  void gather_calls() {
    while (lasts_ && admit_next()) {
    }
    for (Caller& caller : callers_) {
      pollfd event{caller.socket.get(), POLLIN, 0};
      native::Attachments attached;
      if (!caller.has_call && poll(&event, 1, kLongestPauseMillis) > 0)
        caller.has_call = native::receive_message(caller.socket.get(), &attached).has_value();
    }
  }

  bool admit_next() {
    Fd socket{accept4(listener_.get(), nullptr, nullptr, SOCK_CLOEXEC)};
    if (!socket) return false;
    if (native::send_message(socket.get(), {Message::Kind::go})) admit(std::move(socket));
    return true;
  }

  void end(Message word, std::string text = {}) {
    if (last_word_) return;
    last_word_ = word;
    last_text_ = std::move(text);
  }
  void stop(Limit limit) { end({Message::Kind::stopped, static_cast<int>(limit)}); }
  void refuse(const Failure& why) {
    end({Message::Kind::refused, static_cast<int>(why.fault())}, why.message);
  }
  std::size_t running_calls() const { return std::ranges::count_if(callers_, &Caller::is_running); }

  void serve() {
    std::vector<pollfd> events{{listener_.get(), POLLIN, 0},
                               {guest_ ? guest_->tether().alarm() : -1, POLLIN, 0}};
    for (const Caller& caller : callers_) events.push_back({caller.socket.get(), POLLIN, 0});
    poll(events.data(), events.size(), kLongestPauseMillis);
    std::size_t index = 2;
    for (Caller& caller : callers_) {
      if (events[index++].revents != 0 && !last_word_) hear(caller);
    }
    callers_.remove_if([](const Caller& caller) { return !caller.socket; });
    if (events[0].revents != 0 && !last_word_) admit_next();
    heed_breach();
    if (launch_.counters.status != Status::running ||
        (lasts_ ? is_abandoned() || is_machine_idle() : callers_.empty()))
      stop(Limit::run_ended);
    if (guest_ && (guest_->tether().has_processes() != has_processes_ || Clock::now() >= next_look_) &&
        running_calls() == 0)
      look(guest_->tether().has_processes());
  }

  bool is_abandoned() const {
    const auto limit = std::max<Clock::duration>(std::chrono::microseconds{launch_.policy.tuning.idle_micros},
                                                 guest_ ? Clock::duration{} : kPauseBetweenLooks);
    return (callers_.empty() && Clock::now() - last_call_ >= limit) ||
           !meeting_place(launch_.policy, traits_).has_socket();
  }

  /// Whoever started the run may have been killed, and no machine outlives that by more than the time limit.
  bool is_machine_idle() const { return guest_ && callers_.empty() && has_taken(last_call_, time_limit()); }
  std::uint64_t time_limit() const { return native::caps_in_force(launch_.policy).exec_micros; }

  bool heed_breach() {
    const std::optional<Breach> breach = guest_ && !last_word_ ? guest_->tether().breach() : std::nullopt;
    if (!breach) return false;
    if (breach->limit || launch_.counters.status != Status::running) {
      stop(breach->limit.value_or(Limit::run_ended));
    } else if (guest_->ran_out_of_memory()) {
      stop(Limit::memory);
    } else {
      refuse({guest_->explain(*breach) + (traits_.copies_files ? ". Nothing of this call came back" : "")});
    }
    return true;
  }

  void look(bool has_processes) {
    if (lasts_ && (has_processes || has_processes_)) launch_.minder->look(has_processes);
    has_processes_ = has_processes;
    next_look_ = Clock::now() + kPauseBetweenLooks;
  }

  void hear(Caller& caller) {
    native::Attachments attached;
    const auto message = native::receive_message(caller.socket.get(), &attached);
    if (!message) {
      caller = {};
      if (guest_) guest_->tether().set_open_calls(running_calls());
    } else if (message->kind == Message::Kind::call) {
      caller.has_call = true;
      begin_call(caller, attached[0]);
    } else if (message->kind == Message::Kind::call_over && caller.is_running) {
      finish_call(caller);
    } else if (message->kind == Message::Kind::failed && guest_) {
      guest_->tether().declare({std::nullopt, "the stream of a call was cut"});
    } else if (message->kind == Message::Kind::end_processes) {
      stop(Limit::run_ended);
    } else {
      native::send_message(caller.socket.get(),
                           {Message::Kind::go, guest_ && guest_->tether().settle(false) ? 1 : 0});
    }
    last_call_ = Clock::now();
  }

  Result<> start_guest(const Caller& caller, const std::vector<link::Share>& shares) {
    const Order order{launch_.policy,
                      launch_.counters,
                      native::caps_in_force(launch_.policy),
                      shares,
                      [&](std::string_view line) { send_text(caller.socket, Message::Kind::note, line); },
                      [&] { return launch_.counters.status != Status::running || has_gone(caller.socket); }};
    BW_TRY(guest_, Guest::start(backend_, launch_, order));
    return {};
  }

  /// Copying in isn't charged as time, so it needs bounds of its own. A new machine holds nobody's work.
  Result<> push(const std::vector<link::Share>& shares, const Caller& caller, bool is_new) {
    guest_->tether().watch([&, began = Clock::now()]() -> std::optional<Breach> {
      if (is_new && has_gone(caller.socket)) return Breach{Limit::run_ended};
      if (!has_taken(began, std::max(time_limit(), 60 * kMillion))) return std::nullopt;
      return Breach{std::nullopt, "copying the files in takes too long; raise --max-exec-seconds"};
    });
    Result<> pushed = guest_->push(shares);
    guest_->tether().watch({});
    return pushed;
  }

  void begin_call(Caller& caller, const Fd& file) {
    const auto shares = read_shares(file);
    if (!shares) return refuse(shares.error());
    const bool is_new = !guest_;
    if (!is_new && (guest_->tether().breach() || (running_calls() == 0 && !guest_->suits(*shares)))) {
      if (!guest_->tether().breach().value_or(Breach{}).limit && running_calls() == 0)
        end({Message::Kind::resume});
      return;
    }
    if (const Result<> started = is_new ? start_guest(caller, *shares) : Result<>{}; !started) {
      if (launch_.counters.status != Status::running) return stop(Limit::run_ended);
      if (has_gone(caller.socket)) return end({Message::Kind::resume});
      if (started.error().is(Fault::no_money_left)) return stop(Limit::cost);
      return refuse(nothing_run(concat(traits_.name, ": ", started.error().message),
                                concat("`blastwall doctor --runtime ", traits_.name, "` says more"))
                        .value());
    }
    const Fd stream = push(*shares, caller, is_new) ? guest_->tether().open(link::Service::call) : Fd{};
    if (const auto breach = guest_->tether().breach(); breach && !breach->limit && running_calls() == 0)
      return refuse(nothing_run(guest_->explain(*breach), "The workspace is unchanged").value());
    if (heed_breach()) return;
    if (!stream) {
      send_text(caller.socket, Message::Kind::refused, "the run has too many open calls and connections");
      caller = {};
      return;
    }
    launch_.counters.set_wall(Wall{traits_.runtime});
    caller.is_running = true;
    guest_->tether().set_open_calls(running_calls());
    native::send_message(caller.socket.get(), {Message::Kind::connected}, {stream.get()});
  }

  /// The call counts as open meanwhile, so the cap on time bounds a guest that drips its files.
  void finish_call(Caller& caller) {
    guest_->tether().watch([&] {
      return !lasts_ && has_gone(caller.socket) ? std::optional{Breach{Limit::run_ended}} : std::nullopt;
    });
    const Result<Strings> notes = guest_->tether().settle(!lasts_) ? guest_->pull() : fail("");
    guest_->tether().watch({});
    if (!notes) return static_cast<void>(heed_breach());
    caller.is_running = false;
    guest_->tether().set_open_calls(running_calls());
    if (!lasts_) return end({Message::Kind::ended}, join(*notes, ". "));
    look(guest_->tether().has_processes());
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
  std::optional<Message> last_word_;
  std::string last_text_;
  Clock::time_point last_call_ = Clock::now();
  Clock::time_point next_look_;
  bool has_processes_ = false;
};

void become_keeper(const Fd& kept) {
  native::let_go_of_the_caller("blastwall-keeper", {kept.get()});
  prctl(PR_SET_DUMPABLE, 0);  // A core dump would hold the secrets.
  allow_descriptors();
}

}  // namespace

native::MeetingPlace meeting_place(const Policy& policy, const Traits& traits) {
  return native::MeetingPlace{policy, concat(".", traits.name)};
}

void keep_for_one_call(const Backend& backend, const Launch& launch, Fd caller) noexcept {
  become_keeper(caller);
  Keeper keeper{backend, launch, {}};
  keeper.admit(std::move(caller));
  keeper.run();
  _exit(0);
}

void keep_for_run(const Backend& backend, const Launch& launch, Fd listener) noexcept {
  become_keeper(listener);
  Keeper{backend, launch, std::move(listener)}.run();
  _exit(0);
}

}  // namespace blastwall::machines

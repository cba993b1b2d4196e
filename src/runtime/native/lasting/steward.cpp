#include "runtime/native/lasting/steward.hpp"

#include <sys/socket.h>

#include <cerrno>
#include <functional>

#include "base/clock.hpp"
#include "base/files.hpp"
#include "runtime/native/lasting/lasting_init.hpp"
#include "runtime/native/lasting/meeting_place.hpp"
#include "runtime/native/lasting/request.hpp"
#include "runtime/native/sandbox.hpp"

namespace blastwall::native {
namespace {

constexpr int kLongestPauseMillis = 500;
constexpr std::chrono::seconds kPauseBetweenLooks{2};

using Identities = std::vector<std::pair<dev_t, ino_t>>;

/// The granted paths and, where no mount can cover one later, the secrets in them.
Identities identities_of_roots(const Launch& launch) {
  Strings paths = launch.policy.read_roots;
  paths.insert(paths.end(), launch.policy.write_roots.begin(), launch.policy.write_roots.end());
  for (const Mount& guard : launch.has_namespaces ? std::vector<Mount>{} : plan_guards(launch)) {
    if (guard.kind == Mount::Kind::cover) paths.push_back(guard.target);
  }
  Identities identities;
  for (const std::string& path : paths) {
    const auto status = link_status(path);
    identities.push_back(status ? std::pair{status->st_dev, status->st_ino} : Identities::value_type{});
  }
  return identities;
}

class Steward {
 public:
  Steward(const Launch& launch, Fd listener, Publisher publisher)
      : launch_{launch},
        place_{launch.policy},
        listener_{std::move(listener)},
        publisher_{std::move(publisher)} {}

  void run() {
    while (launch_.counters.status == Status::running && place_.has_socket() && !is_idle_too_long()) serve();
    const auto lock = place_.has_socket() ? place_.lock() : Fd{};
    listener_.reset();
    end_sandbox();
    publisher_ = {};
    private_folder_.reset();
    if (lock && *lock) place_.remove();
  }

 private:
  bool is_idle_too_long() const {
    const std::chrono::microseconds limit{launch_.policy.tuning.idle_micros};
    return calls_passed_ == calls_over_ && clients_.empty() && has_served_ &&
           Clock::now() - last_call_ >= limit;
  }

  int channel() const { return sandbox_ ? sandbox_->channel.get() : -1; }

  void serve() {
    std::vector<pollfd> events{{channel(), POLLIN, 0}, {listener_.get(), POLLIN, 0}};
    for (const Fd& client : clients_) events.push_back({client.get(), POLLIN, 0});
    publisher_.add_events(events);
    for (const Conduit& output : outputs_) output.add_events(events);
    poll(events.data(), events.size(), kLongestPauseMillis);

    if (events[0].revents != 0) hear_init();
    for (std::size_t index = 0; index < clients_.size(); ++index) {
      if (events[index + 2].revents != 0) hear_client(clients_[index]);
    }
    std::erase_if(clients_, std::logical_not{});
    if (Fd client{events[1].revents != 0 ? accept4(listener_.get(), nullptr, nullptr, SOCK_CLOEXEC) : -1}) {
      if (send_message(client.get(), {Message::Kind::go})) clients_.push_back(std::move(client));
    }
    has_served_ |= events[1].revents != 0 || Clock::now() - last_call_ > kPauseBetweenLooks;
    publisher_.pump(channel());
    pump_outputs();
    if (has_processes_ && Clock::now() >= next_look_) look(true);
  }

  bool pump_outputs() {
    std::size_t written = 0;
    for (Conduit& output : outputs_) written += output.pump();
    launch_.counters.bytes_written += written;
    std::erase_if(outputs_, std::mem_fn(&Conduit::is_done));
    return written > 0;
  }

  void look(bool has_processes) {
    if (has_processes || has_processes_) launch_.minder->look(has_processes);
    has_processes_ = has_processes;
    next_look_ = Clock::now() + kPauseBetweenLooks;
  }

  void hear_client(Fd& client) {
    Attachments attached;
    const auto message = receive_message(client.get(), &attached);
    if (!message) return client.reset();
    if (message->kind == Message::Kind::call) {
      if (const Result<> passed = pass_call(attached, client); !passed) {
        const auto cause = memory_file(passed.error().message);
        send_message(client.get(), {Message::Kind::refused, static_cast<int>(passed.error().fault())},
                     {cause ? cause->get() : -1});
      }
      return client.reset();
    }
    if (message->kind == Message::Kind::end_processes) end_sandbox();
    if (message->kind == Message::Kind::adopt && attached[0])
      outputs_.emplace_back(std::move(attached[0]), std::move(attached[1]));
    while (sandbox_ && has_mail()) hear_init();  // What init said before the client spoke.
    // A client that ends the run waits for all to be gone, which the end of this process tells it.
    if (launch_.counters.status == Status::running)
      send_message(client.get(), {Message::Kind::go, sandbox_ ? 1 : 0});
  }

  bool has_mail() const {
    pollfd event{channel(), POLLIN, 0};
    return poll(&event, 1, 0) > 0;
  }

  Result<> pass_call(const Attachments& attached, const Fd& client) {
    last_call_ = Clock::now();
    while (sandbox_ && has_mail()) hear_init();
    // The sandbox holds the folders that were there when it was made, whatever has taken their names since.
    if (calls_passed_ == calls_over_ && std::exchange(roots_, identities_of_roots(launch_)) != roots_)
      end_sandbox();
    if (sandbox_ && sandbox_->proxy && !has_processes_ && calls_passed_ == calls_over_ &&
        sandbox_->proxy->has_died())
      end_sandbox();
    if (!sandbox_) BW_CHECK(make_sandbox(attached[0]));
    if (!send_message(
            channel(), {Message::Kind::call},
            {attached[0].get(), attached[1].get(), attached[2].get(), attached[3].get(), client.get()}))
      return fail(errno, "pass the call to", "the run's sandbox");
    ++calls_passed_;
    return {};
  }

  Result<> make_sandbox(const Fd& request_file) {
    BW_TRY(Request request, read_request(request_file));
    const Launch launch{.policy = launch_.policy,
                        .counters = launch_.counters,
                        .read_only = std::move(request.read_only),
                        .has_namespaces = launch_.has_namespaces,
                        .layers = std::move(request.layers),
                        .minder = launch_.minder,
                        .gateway = launch_.gateway};
    if (!private_folder_) {
      BW_TRY(PrivateFolder folder, PrivateFolder::hold(launch.policy));
      private_folder_.emplace(std::move(folder));
    }
    BW_TRY(Plan plan, make_plan(launch));
    const Account account = current_account();
    BW_TRY(Sandbox sandbox, start_sandbox(plan, launch, {&account}, &*private_folder_,
                                          [&](int channel) { run_lasting_init(plan, channel); }));
    const auto first = receive_message(sandbox.channel.get());
    if (!first) return fail("the run's sandbox was killed as it started");
    if (first->kind == Message::Kind::failed) return no_wall(*first, plan.view, "");
    sandbox_.emplace(std::move(sandbox));
    has_overlay_ = plan.filtering.has_overlay;
    return {};
  }

  void hear_init() {
    Attachments attached;
    const auto message = receive_message(channel(), &attached);
    if (message && message->kind == Message::Kind::connected)
      return publisher_.on_connected(std::move(attached[0]));
    if (!message || message->kind != Message::Kind::call_over) {
      end_sandbox();
      const bool is_limit = message && message->kind == Message::Kind::stopped &&
                            static_cast<Limit>(message->value) != Limit::run_ended;
      if (is_limit) launch_.minder->on_limit(static_cast<Limit>(message->value));
      return;
    }
    if (std::exchange(calls_over_, message->detail) != message->detail) last_call_ = Clock::now();
    if ((message->value != 0) != has_processes_) look(message->value != 0);
    // An overlay remembers what it has looked up, and would hide a person's later edits.
    if (has_overlay_ && !has_processes_ && calls_passed_ == calls_over_) end_sandbox();
  }

  void end_sandbox() {
    if (!sandbox_) return;
    sandbox_->channel.reset();
    sandbox_->init.wait();
    sandbox_.reset();
    if (calls_passed_ != calls_over_) last_call_ = Clock::now();
    calls_passed_ = calls_over_ = 0;
    publisher_.drop_waiting();
    while (pump_outputs()) {
    }
    look(false);
  }

  const Launch& launch_;
  MeetingPlace place_;
  Fd listener_;
  Publisher publisher_;
  std::optional<PrivateFolder> private_folder_;
  std::optional<Sandbox> sandbox_;
  Identities roots_;
  std::vector<Fd> clients_;
  std::vector<Conduit> outputs_;
  std::int64_t calls_passed_ = 0;
  std::int64_t calls_over_ = 0;
  Clock::time_point last_call_ = Clock::now();
  Clock::time_point next_look_;
  bool has_served_ = false;  ///< Until then, the call that started this process is on its way.
  bool has_processes_ = false;
  bool has_overlay_ = false;
};

[[noreturn]] void become_steward(const Launch& launch, Fd listener, Publisher publisher) noexcept {
  std::vector<int> kept = publisher.descriptors();
  kept.push_back(listener.get());
  let_go_of_the_caller("blastwall-run", std::move(kept));
  Steward steward{launch, std::move(listener), std::move(publisher)};
  steward.run();
  _exit(0);
}

}  // namespace

Result<> start_steward(const Launch& launch, Fd listener, Publisher publisher) {
  return start_detached([&] { become_steward(launch, std::move(listener), std::move(publisher)); });
}

}  // namespace blastwall::native

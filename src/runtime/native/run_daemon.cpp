#include "runtime/native/run_daemon.hpp"

#include <sys/socket.h>

#include <cerrno>
#include <functional>

#include <csignal>
#include <list>
#include "base/clock.hpp"
#include "base/daemon.hpp"
#include "base/files.hpp"
#include "base/path.hpp"
#include "policy/grants.hpp"
#include "policy/project_secrets.hpp"
#include "runtime/daemon_client.hpp"
#include "runtime/native/live_grants.hpp"
#include "runtime/native/parting_callers.hpp"
#include "runtime/native/sandbox.hpp"
#include "runtime/native/stray_work.hpp"
#include "wall/enter/call_request.hpp"
#include "wall/enter/failures.hpp"
#include "wall/enter/lasting_init.hpp"
#include "wall/enter/widening.hpp"
#include "wall/plan/cache_lease.hpp"

namespace blastwall::native {
namespace {

using wall::Message;

constexpr int kLongestPauseMillis = 1000;
constexpr std::chrono::seconds kPauseBetweenLooks{2};

using Identities = std::vector<std::pair<dev_t, ino_t>>;

/// No sandbox sees it, and it goes when the daemon does.
std::string file_of_moved_ports(const Policy& policy) {
  return wall::PrivateFolder::path_for(policy) + "/moved-ports";
}

/// The granted paths and, where no mount can mask one later, the secrets in them.
Strings granted_paths(const wall::Spec& spec) {
  Strings paths = spec.policy.read_roots;
  paths.insert(paths.end(), spec.policy.write_roots.begin(), spec.policy.write_roots.end());
  for (const wall::Mount& guard :
       spec.has_namespaces ? std::vector<wall::Mount>{} : wall::plan_guards(spec)) {
    if (guard.kind == wall::Mount::Kind::mask) paths.push_back(guard.target);
  }
  return paths;
}

Identities identities_of(const Strings& paths) {
  Identities identities;
  for (const std::string& path : paths) {
    const auto status = link_status(path);
    identities.push_back(status ? std::pair{status->st_dev, status->st_ino} : Identities::value_type{});
  }
  return identities;
}

/// A sandbox that became outdated while it had calls. It takes no more, and ends with the last of
/// them.
struct RetiredSandbox {
  Sandbox sandbox;
  std::int64_t calls_passed;
};

class RunDaemon {
 public:
  RunDaemon(const Launch& launch, bool has_namespaces, Fd listener, Publisher publisher, Strings moved)
      : launch_{launch},
        spec_{launch.run.policy, launch.run.counters, has_namespaces, true},
        socket_{control_socket(launch.run.policy, RuntimeName::native)},
        listener_{std::move(listener)},
        publisher_{std::move(publisher)},
        moved_ports_{std::move(moved)} {}

  void run() {
    while (spec_.counters.status == Status::running && socket_.has_socket() && !is_idle_too_long()) serve();
    const auto lock = socket_.has_socket() ? socket_.lock() : Fd{};
    listener_.reset();
    end_all_sandboxes();
    publisher_ = {};
    if (private_folder_ && !spec_.policy.lodging)
      set_aside_stray_work(spec_, open_folders_for_stray_work(spec_));
    private_folder_.reset();
    if (lock && *lock) socket_.remove();
  }

 private:
  bool is_idle_too_long() const {
    const std::chrono::microseconds limit{spec_.policy.tuning.idle_micros};
    return calls_passed_ == calls_over_ && retired_.empty() && clients_.empty() && has_served_ &&
           Clock::now() - last_call_ >= limit;
  }

  int channel() const { return sandbox_ ? sandbox_->channel.get() : -1; }

  void serve() {
    std::vector<pollfd> events{{channel(), POLLIN, 0}, {listener_.get(), POLLIN, 0}};
    for (const Fd& client : clients_) events.push_back({client.get(), POLLIN, 0});
    for (const RetiredSandbox& old : retired_) events.push_back({old.sandbox.channel.get(), POLLIN, 0});
    publisher_.add_events(events);
    parting_.add_events(events);
    for (const Conduit& output : outputs_) output.add_events(events);
    poll(events.data(), events.size(), kLongestPauseMillis);

    if (events[0].revents != 0) hear_init();
    parting_.hear();
    if (retired_.remove_if([&](RetiredSandbox& old) { return is_done(old); }) > 0) look(has_processes_);
    if (Clock::now() >= next_look_at_grants_) take_up_grants();
    for (std::size_t index = 0; index < clients_.size(); ++index) {
      if (events[index + 2].revents != 0) hear_client(clients_[index]);
    }
    std::erase_if(clients_, std::logical_not{});
    if (Fd client{events[1].revents != 0 ? accept4(listener_.get(), nullptr, nullptr, SOCK_CLOEXEC) : -1}) {
      if (wall::send_message(client.get(), kGreeting)) clients_.push_back(std::move(client));
    }
    has_served_ |= events[1].revents != 0 || Clock::now() - last_call_ > kPauseBetweenLooks;
    publisher_.pump(channel());
    pump_outputs();
    if (!is_monitored_ || Clock::now() < next_look_) return;
    // An init that is stopped enforces no cap.
    if (sandbox_) sandbox_->init.signal(SIGCONT);
    for (const RetiredSandbox& old : retired_) old.sandbox.init.signal(SIGCONT);
    look(has_processes_);
  }

  bool pump_outputs() {
    std::size_t written = 0;
    for (Conduit& output : outputs_) written += output.pump();
    spec_.counters.bytes_written += written;
    std::erase_if(outputs_, std::mem_fn(&Conduit::is_done));
    return written > 0;
  }

  void look(bool has_processes) {
    const bool has_any = has_processes || !retired_.empty();
    if (std::exchange(is_monitored_, has_any) || has_any) launch_.monitor->look(has_any);
    has_processes_ = has_processes;
    next_look_ = Clock::now() + kPauseBetweenLooks;
  }

  void hear_client(Fd& client) {
    Attachments attached;
    const auto message = wall::receive_message(client.get(), &attached);
    if (!message) return client.reset();
    if (message->kind == Message::Kind::call) {
      if (const Result<> passed = pass_call(*message, attached, client); !passed)
        send_refusal(client, passed.error());
      return client.reset();
    }
    if (message->kind == Message::Kind::widen) return answer_grant(client, attached[0]);
    if (message->kind == Message::Kind::end_processes) end_all_sandboxes();
    if (message->kind == Message::Kind::adopt && attached[0])
      outputs_.emplace_back(std::move(attached[0]), std::move(attached[1]));
    while (sandbox_ && is_readable(*sandbox_))
      hear_init();  // Init's earlier messages come before the answer.
    // A client that ends the run gets no answer. It waits for this process to exit, after everything is
    // removed.
    if (spec_.counters.status == Status::running)
      wall::send_message(client.get(), {Message::Kind::go, sandbox_ ? 1 : 0});
  }

  void answer_grant(const Fd& client, const Fd& secrets) {
    while (sandbox_ && is_readable(*sandbox_)) hear_init();
    while_brokers_wait([&] { is_outdated_ |= keep_secrets(secrets) && sandbox_; });
    take_up_grants();
    Strings notes = std::exchange(notes_on_grants_, {});
    const bool has_calls = calls_passed_ != calls_over_;
    if (is_outdated_ && (has_calls || has_processes_))
      notes.emplace_back(note_on_renewal(has_calls, has_overlay_));
    const Fd text = memory_file(join(notes, "\n")).value_or(Fd{});
    wall::send_message(client.get(), {Message::Kind::note}, {text.get()});
  }

  void while_brokers_wait(const std::function<void()>& work) const {
    std::vector<const wall::FileBroker*> brokers{sandbox_ ? sandbox_->files.get() : nullptr};
    for (const RetiredSandbox& old : retired_) brokers.push_back(old.sandbox.files.get());
    std::erase(brokers, nullptr);
    pause_during(brokers, work);
  }

  void take_up_grants() {
    next_look_at_grants_ = Clock::now() + std::chrono::milliseconds{kLongestPauseMillis};
    if (launch_.monitor->widened() == nullptr) return;
    const Policy before = spec_.policy;
    const bool has_same_roots = identities_of(granted_paths(spec_)) == roots_;
    while_brokers_wait([&] {
      launch_.monitor->adopt();
      if (!sandbox_) return;
      // A sandbox with an overlay has an authority only if it needed one from the start.
      is_outdated_ |= has_overlay_ && opens_tls(before) != opens_tls(spec_.policy);
      if (differ_only_in_rules(before, spec_.policy)) return;
      const bool is_in_use = has_processes_ || calls_passed_ != calls_over_;
      is_outdated_ |= !is_in_use || !widen_sandbox(*sandbox_, spec_, before, has_layers_);
    });
    if (has_same_roots) roots_ = identities_of(granted_paths(spec_));
    if (spec_.policy.published_ports == before.published_ports) return;
    if (const Result<> added = publisher_.add(spec_.policy, spec_.has_namespaces); !added)
      notes_on_grants_.push_back(added.error().message);
    for (const std::string& notice : publisher_.take_notices())
      notes_on_grants_.push_back(moved_ports_.emplace_back(notice));
    record_moved_ports();
  }

  void record_moved_ports() const {
    if (!moved_ports_.empty())
      static_cast<void>(replace_file(file_of_moved_ports(spec_.policy), join(moved_ports_, "\n")));
  }

  /// Returns when nothing of it is left but its proxy.
  void shut_down(Sandbox& sandbox) {
    sandbox.channel.reset();
    sandbox.init.signal(SIGCONT);
    sandbox.init.wait();
    parting_.forget(sandbox.files.get());
    sandbox.files.reset();
  }

  static bool is_readable(const Sandbox& sandbox) {
    pollfd event{sandbox.channel.get(), POLLIN, 0};
    return poll(&event, 1, 0) > 0;
  }

  bool is_done(RetiredSandbox& old) {
    if (!is_readable(old.sandbox)) return false;
    Attachments attached;
    const auto message = wall::receive_message(old.sandbox.channel.get(), &attached);
    if (message && message->kind == Message::Kind::caller) {
      parting_.add(*old.sandbox.files, *message, std::move(attached[0]));
      return false;
    }
    const bool goes_on =
        message && (message->kind == Message::Kind::connected ||
                    (message->kind == Message::Kind::call_over && message->detail != old.calls_passed));
    if (!goes_on) shut_down(old.sandbox);
    return !goes_on;
  }

  /// Mounts keep their old folders when those are replaced or removed, so such a change needs a new sandbox.
  /// For a granted path, that waits until no call is running, because calls in two sandboxes share no
  /// processes or ports.
  Result<> drop_outdated_sandbox() {
    const bool has_lost_cache = !follow_users_caches() && !has_processes_;
    const bool has_lost_folders = sandbox_ && identities_of(own_paths_) != own_identities_;
    if (calls_passed_ != calls_over_) {
      if (!has_lost_folders && (!is_outdated_ || has_overlay_)) return {};
      // Two overlays must not share their layers.
      if (has_overlay_)
        return nothing_run(
            "the run's workspace or its folders in /tmp/agent were replaced or removed while a call is "
            "running",
            "Try again when that call has ended");
      retired_.push_back({std::move(*sandbox_), calls_passed_});
      forget_sandbox();
    }
    const bool has_new_roots = std::exchange(roots_, identities_of(granted_paths(spec_))) != roots_;
    const bool has_lost_proxy = sandbox_ && sandbox_->proxy && !has_processes_ && sandbox_->proxy->has_died();
    if (is_outdated_ || has_lost_folders || has_new_roots || has_lost_proxy || has_lost_cache ||
        has_new_secrets())
      end_sandbox();
    return {};
  }

  bool follow_users_caches() const {
    return !sandbox_ || !sandbox_->plan->view.caches || sandbox_->plan->view.caches->follow_user();
  }

  /// With no namespaces, a sandbox's filter and rules are made for the secrets that there were.
  bool has_new_secrets() const {
    if (!sandbox_ || spec_.has_namespaces || sandbox_->plan->filtering.traps_reads) return false;
    const auto is_new = [&](const Cover& cover) { return !contains(covered_, cover.path); };
    return std::ranges::any_of(find_covers(spec_.policy), is_new);
  }

  Result<> pass_call(const Message& call, const Attachments& attached, const Fd& client) {
    last_call_ = Clock::now();
    while (sandbox_ && is_readable(*sandbox_)) hear_init();
    take_up_grants();
    parting_.hear();
    BW_CHECK(drop_outdated_sandbox());
    if (!sandbox_) BW_CHECK(make_sandbox(attached[0]));
    if (sandbox_->files) sandbox_->files->begin_call(static_cast<std::uint64_t>(call.detail));
    if (!wall::send_message(
            channel(), {Message::Kind::call, 0, call.detail},
            {attached[0].get(), attached[1].get(), attached[2].get(), attached[3].get(), client.get()}))
      return fail(errno, "pass the call to", "the run's sandbox");
    ++calls_passed_;
    return {};
  }

  Result<> make_sandbox(const Fd& request_file) {
    BW_TRY(wall::CallRequest request, wall::read_request(request_file));
    wall::Spec spec = spec_;
    spec.covers = find_covers(spec.policy);
    spec.layers = std::move(request.layers);
    spec.kept_roots = std::move(request.kept_roots);
    // The caller may not have heard of the latest grant.
    if (!spec.kept_roots.empty() && spec.layers.empty()) spec.kept_roots = launch_.history->roots();
    if (private_folder_) {
      BW_CHECK(private_folder_->renew());
    } else {
      BW_TRY(wall::PrivateFolder folder, wall::PrivateFolder::hold(spec.policy));
      private_folder_.emplace(std::move(folder));
    }
    record_moved_ports();
    const Account account = current_account();
    BW_TRY(Sandbox sandbox,
           start_sandbox(launch_, spec, {&account}, &*private_folder_, wall::run_lasting_init));
    const auto make_room = [&] { wall::make_room_for_late_mounts(sandbox.plan->view); };
    sandbox.files ? sandbox.files->pause_during(make_room) : make_room();
    Attachments attached;
    auto first = wall::receive_message(sandbox.channel.get(), &attached);
    if (first && first->kind == Message::Kind::listener) {
      sandbox.files->listen_on(attached);
      first = wall::receive_message(sandbox.channel.get());
    }
    if (!first) return fail("the run's sandbox was killed as it started");
    if (first->kind == Message::Kind::failed) return wall::no_wall(*first, sandbox.plan->view, "");
    sandbox_.emplace(std::move(sandbox));
    own_paths_ = {spec.policy.workspace, spec.policy.scratch};
    for (const wall::PrivatePlace& place : wall::private_places(spec.policy))
      own_paths_.push_back(join_path(wall::PrivateFolder::path_for(spec.policy), place.name));
    own_identities_ = identities_of(own_paths_);
    covered_.clear();
    for (const Cover& cover : spec.covers) covered_.push_back(cover.path);
    has_overlay_ = sandbox_->plan->filtering.has_overlay;
    has_layers_ = !spec.layers.empty();
    return {};
  }

  void hear_init() {
    Attachments attached;
    const auto message = wall::receive_message(channel(), &attached);
    if (message && message->kind == Message::Kind::connected)
      return publisher_.on_connected(std::move(attached[0]));
    if (message && message->kind == Message::Kind::caller)
      return parting_.add(*sandbox_->files, *message, std::move(attached[0]));
    if (!message || message->kind != Message::Kind::call_over) {
      end_sandbox();
      const bool is_limit = message && message->kind == Message::Kind::stopped &&
                            static_cast<Limit>(message->value) != Limit::run_ended;
      if (is_limit) launch_.monitor->on_limit(static_cast<Limit>(message->value));
      return;
    }
    if (std::exchange(calls_over_, message->detail) != message->detail) last_call_ = Clock::now();
    if ((message->value != 0) != has_processes_) look(message->value != 0);
    // An overlay remembers what it has looked up, and would hide a person's later edits.
    if (has_overlay_ && !has_processes_ && calls_passed_ == calls_over_) end_sandbox();
  }

  void end_sandbox() {
    if (!sandbox_) return;
    shut_down(*sandbox_);
    forget_sandbox();
  }

  void end_all_sandboxes() {
    for (RetiredSandbox& old : retired_) shut_down(old.sandbox);
    retired_.clear();
    end_sandbox();
    look(false);
  }

  void forget_sandbox() {
    sandbox_.reset();
    is_outdated_ = false;
    if (calls_passed_ != calls_over_) last_call_ = Clock::now();
    calls_passed_ = calls_over_ = 0;
    publisher_.drop_waiting();
    while (pump_outputs()) {
    }
    look(false);
  }

  const Launch& launch_;
  const wall::Spec spec_;
  ControlSocket socket_;
  Fd listener_;
  Publisher publisher_;
  Strings moved_ports_;
  std::optional<wall::PrivateFolder> private_folder_;
  std::optional<Sandbox> sandbox_;
  std::list<RetiredSandbox> retired_;
  Identities roots_;
  Strings own_paths_;  ///< The workspace, and what a cleaner of /tmp may remove.
  Identities own_identities_;
  Strings covered_;
  std::vector<Fd> clients_;
  std::vector<Conduit> outputs_;
  PartingCallers parting_;
  Strings notes_on_grants_;
  Clock::time_point next_look_at_grants_;
  std::int64_t calls_passed_ = 0;
  std::int64_t calls_over_ = 0;
  Clock::time_point last_call_ = Clock::now();
  Clock::time_point next_look_;
  bool has_served_ = false;     ///< The idle limit doesn't apply until the first call has connected.
  bool has_processes_ = false;  ///< In the current sandbox.
  bool is_monitored_ = false;
  bool has_overlay_ = false;
  bool has_layers_ = false;
  bool is_outdated_ = false;  ///< The sandbox lacks something that has been granted.
};

[[noreturn]] void become_run_daemon(const Launch& launch, bool has_namespaces, Fd listener,
                                    Publisher publisher, const Strings& moved) noexcept {
  std::vector<int> kept = publisher.descriptors();
  kept.push_back(listener.get());
  detach_from_caller("blastwall-run", std::move(kept));
  const auto mark = launch.run.marks.mark(getpid(), ProcessMarks::Role::helper);
  RunDaemon daemon{launch, has_namespaces, std::move(listener), std::move(publisher), moved};
  daemon.run();
  _exit(0);
}

}  // namespace

Result<> start_run_daemon(const Launch& launch, bool has_namespaces, Fd listener, Strings& notices) {
  BW_TRY(Publisher publisher, Publisher::open(launch.run.policy, has_namespaces));
  notices = publisher.take_notices();
  return start_detached(
      [&] { become_run_daemon(launch, has_namespaces, std::move(listener), std::move(publisher), notices); });
}

Strings moved_ports(const Policy& policy) {
  const std::string text = read_file(file_of_moved_ports(policy), std::size_t{1} << 20).value_or("");
  const std::vector<std::string_view> lines = split(text, '\n');
  return {lines.begin(), lines.end()};
}

}  // namespace blastwall::native

#include "runtime/machines/machine_runtime.hpp"

#include <sys/socket.h>

#include <cerrno>

#include "base/child.hpp"
#include "base/daemon.hpp"
#include "base/files.hpp"
#include "runtime/daemon_client.hpp"
#include "runtime/link/frames.hpp"
#include "runtime/machines/call_relay.hpp"
#include "runtime/machines/guest_view.hpp"
#include "runtime/machines/machine_daemon.hpp"

namespace blastwall::machines {
namespace {

using wall::Message;

constexpr int kAttempts = 4;

std::string text_in(const Fd& file) {
  return read_all(file, "the daemon's answer", link::kLargestPayload).value_or("");
}

/// One call to a machine.
struct MachineCall {
  const Launch& launch;
  CallContext& context;
  std::vector<link::Share> shares;
};

Ending accounted(const Ending& ending, const std::string& notes, const MachineCall& call) {
  const Launch& launch = call.launch;
  if (!notes.empty()) call.context.note(notes);
  const bool is_over_cap = launch.run.counters.bytes_written > caps_in_force(launch.run.policy).bytes_written;
  return is_over_cap ? Stopped{Limit::bytes} : ending;
}

/// Nothing if the machine daemon asks for another try.
Result<std::optional<Ending>> call_through(const Fd& daemon, const MachineCall& call) {
  const Launch& launch = call.launch;
  BW_TRY(const Fd shares, write_shares(call.shares));
  wall::send_message(daemon.get(), {Message::Kind::call, 0, static_cast<std::int64_t>(launch.call)},
                     {shares.get()});
  std::optional<Ending> ending;
  bool has_started = false;
  while (true) {
    Attachments attached;
    const auto message = await_message(launch.run, daemon, &attached);
    if (!message && launch.run.counters.status != Status::running) return Stopped{Limit::run_ended};
    if (!message && has_started)
      return fail("the process that keeps the sandbox has died, and the sandbox with it");
    if (!message || message->kind == Message::Kind::resume) return std::nullopt;
    if (message->kind == Message::Kind::stopped) return Stopped{static_cast<Limit>(message->value)};
    if (message->kind == Message::Kind::refused) return read_refusal(*message, attached);
    if (message->kind == Message::Kind::note) {
      [[maybe_unused]] const bool told =
          write_all(launch.streams.error, concat("blastwall: ", printable(text_in(attached[0])), "\n"));
    } else if (message->kind == Message::Kind::connected) {
      has_started = true;
      ending = relay_call(launch, attached[0], daemon);
      wall::send_message(daemon.get(), {ending ? Message::Kind::call_over : Message::Kind::failed});
    } else if (ending) {
      return accounted(*ending, text_in(attached[0]), call);
    }
  }
}

Result<std::optional<Ending>> call_alone(const Backend& backend, const MachineCall& call) {
  SocketPair channel = make_channel();
  if (!channel.ours) return fail(errno, "make", "a socket pair");
  BW_TRY(Child daemon, Child::fork([&] {
           channel.ours.reset();
           serve_one_call(backend, call.launch, std::move(channel.theirs));
         }));
  channel.theirs.reset();
  auto ending = call_through(channel.ours, call);
  shutdown(channel.ours.get(), SHUT_RDWR);
  daemon.wait();
  return ending;
}

}  // namespace

Capability lack(std::string name, const Failure& failure) {
  const std::size_t end = failure.message.rfind("; ");
  return {std::move(name), Capability::State::missing, failure.message.substr(0, end),
          end == kNowhere ? "" : failure.message.substr(end + 2)};
}

/// None if the run is over.
Result<Fd> MachineRuntime::reach_daemon(const Launch& launch) const {
  return DaemonClient{launch.run, backend_.traits(launch.run.policy).runtime}.reach([&](Fd listener) {
    return start_detached([&] { serve_lasting_run(backend_, launch, std::move(listener)); });
  });
}

Result<Ending> MachineRuntime::run(const Launch& launch, CallContext& context) const {
  const Traits traits = backend_.traits(launch.run.policy);
  BW_TRY(const WorkspaceView workspace, context.open_workspace({.announces_changes = traits.copies_files}));
  const MachineCall call{launch, context, shares_of(launch.run, workspace)};
  const bool lasts = launch.monitor != nullptr && traits.lasts;
  for (int attempt = 0; attempt < (lasts ? kAttempts : 1); ++attempt) {
    BW_TRY(const Fd daemon, lasts ? reach_daemon(launch) : Fd{});
    if (lasts && !daemon) return Stopped{Limit::run_ended};
    BW_TRY(const std::optional<Ending> ending,
           lasts ? call_through(daemon, call) : call_alone(backend_, call));
    if (ending) return *ending;
  }
  return nothing_run("the process that keeps the sandbox has died", "Try again");
}

Result<Strings> MachineRuntime::begin_run(const Launch& launch) const {
  if (launch.gateway != nullptr && backend_.traits(launch.run.policy).lasts) BW_CHECK(reach_daemon(launch));
  return {};
}

Result<Strings> MachineRuntime::widen(const Launch& launch, const Policy& before) const {
  if (machine_serves_both(before, launch.run.policy) || !has_sandbox(launch.run)) return {};
  return Strings{kNoteOnNewSandbox};
}

bool MachineRuntime::has_sandbox(const LiveRun& run) const {
  return DaemonClient{run, backend_.traits(run.policy).runtime}.has_sandbox();
}

void MachineRuntime::end_processes(const LiveRun& run) const {
  DaemonClient{run, backend_.traits(run.policy).runtime}.end_processes();
}

std::vector<Capability> MachineRuntime::probe(const Policy& policy, const Trial& /*trial*/) const {
  const Traits traits = backend_.traits(policy);
  std::vector<Capability> found = backend_.probe(policy);
  const auto lacks = [&](const char* name, const char* detail) {
    found.push_back({name, Capability::State::weakened, detail});
  };
  lacks("terminal", "programs get pipes, never a terminal");
  lacks("transactions", "they work in a whole copy, not an overlay");
  if (traits.copies_files)
    lacks("workspace",
          "it is copied in before a call and out after it; a call that is stopped brings nothing back");
  if (!traits.lasts) lacks("background processes", "they end with their call");
  return found;
}

}  // namespace blastwall::machines

#include "runtime/machines/machine_runtime.hpp"

#include <sys/socket.h>

#include <cerrno>

#include "base/files.hpp"
#include "runtime/link/frames.hpp"
#include "runtime/machines/attendance.hpp"
#include "runtime/machines/guest_view.hpp"
#include "runtime/machines/keeper.hpp"
#include "runtime/native/sandbox.hpp"

namespace blastwall::machines {
namespace {

using native::Message;

constexpr int kAttempts = 4;

std::string text_in(const Fd& file) {
  return read_all(file, "the keeper's answer", link::kLargestPayload).value_or("");
}

Ending accounted(const Ending& ending, const std::string& notes, const Launch& launch) {
  if (launch.notes != nullptr && !notes.empty()) launch.notes->push_back(notes);
  const bool is_over_cap = launch.counters.bytes_written > native::caps_in_force(launch.policy).bytes_written;
  return is_over_cap ? Stopped{Limit::bytes} : ending;
}

/// Nothing if the keeper asks for another try.
Result<std::optional<Ending>> call_through(const Fd& keeper, const Launch& launch) {
  BW_TRY(const Fd shares, write_shares(shares_of(launch)));
  native::send_message(keeper.get(), {Message::Kind::call}, {shares.get()});
  std::optional<Ending> ending;
  bool has_started = false;
  while (true) {
    native::Attachments attached;
    const auto message = native::receive_message(keeper.get(), &attached);
    if (!message && launch.counters.status != Status::running) return Stopped{Limit::run_ended};
    if (!message && has_started)
      return fail("the process that keeps the sandbox has died, and the sandbox with it");
    if (!message || message->kind == Message::Kind::resume) return std::nullopt;
    if (message->kind == Message::Kind::stopped) return Stopped{static_cast<Limit>(message->value)};
    if (message->kind == Message::Kind::refused)
      return fail(text_in(attached[0]), static_cast<Fault>(message->value));
    if (message->kind == Message::Kind::note) {
      [[maybe_unused]] const bool told =
          write_all(launch.streams.error, concat("blastwall: ", printable(text_in(attached[0])), "\n"));
    } else if (message->kind == Message::Kind::connected) {
      has_started = true;
      ending = attend(launch, attached[0], keeper);
      native::send_message(keeper.get(), {ending ? Message::Kind::call_over : Message::Kind::failed});
    } else if (ending) {
      return accounted(*ending, text_in(attached[0]), launch);
    }
  }
}

Result<std::optional<Ending>> call_alone(const Backend& backend, const Launch& launch) {
  native::SocketPair channel = native::make_channel();
  if (!channel.ours) return fail(errno, "make", "a socket pair");
  BW_TRY(native::Child keeper, native::Child::fork([&] {
           channel.ours.reset();
           keep_for_one_call(backend, launch, std::move(channel.theirs));
         }));
  channel.theirs.reset();
  auto ending = call_through(channel.ours, launch);
  shutdown(channel.ours.get(), SHUT_RDWR);
  keeper.wait();
  return ending;
}

}  // namespace

/// None if the run is over.
Result<Fd> MachineRuntime::reach_keeper(const Launch& launch) const {
  const native::MeetingPlace place = meeting_place(launch.policy, backend_.traits(launch.policy));
  return place.reach(launch.counters, [&](const Fd& lock) -> Result<> {
    BW_TRY(Fd listener, place.listen(lock));
    return native::start_detached([&] { keep_for_run(backend_, launch, std::move(listener)); });
  });
}

Result<Ending> MachineRuntime::run(const Launch& launch) const {
  const bool lasts = launch.minder != nullptr && backend_.traits(launch.policy).lasts;
  for (int attempt = 0; attempt < (lasts ? kAttempts : 1); ++attempt) {
    BW_TRY(const Fd keeper, lasts ? reach_keeper(launch) : Fd{});
    if (lasts && !keeper) return Stopped{Limit::run_ended};
    BW_TRY(const std::optional<Ending> ending,
           lasts ? call_through(keeper, launch) : call_alone(backend_, launch));
    if (ending) return *ending;
  }
  return nothing_run("the process that keeps the sandbox has died", "Try again");
}

Result<> MachineRuntime::stand_by(const Launch& launch) const {
  if (backend_.traits(launch.policy).lasts) BW_CHECK(reach_keeper(launch));
  return {};
}

bool MachineRuntime::has_sandbox(const Policy& policy) const {
  return meeting_place(policy, backend_.traits(policy))
             .tell({Message::Kind::ask})
             .value_or(Message{})
             .value != 0;
}

void MachineRuntime::end_processes(const Policy& policy, const Counters& counters) const {
  const native::MeetingPlace place = meeting_place(policy, backend_.traits(policy));
  place.tell({Message::Kind::end_processes});
  if (counters.status == Status::running || !place.has_socket()) return;
  // A keeper that is leaving holds the lock until all is gone. One that was killed has left this behind.
  const auto lock = place.lock();
  place.remove();
}

std::vector<Capability> MachineRuntime::probe(const Policy& policy, bool /*has_namespaces*/) const {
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

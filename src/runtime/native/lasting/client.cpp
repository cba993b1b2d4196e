#include "runtime/native/lasting/client.hpp"

#include <cerrno>
#include <csignal>

#include "base/files.hpp"
#include "policy/scratch_folder.hpp"
#include "runtime/native/lasting/meeting_place.hpp"
#include "runtime/native/lasting/request.hpp"
#include "runtime/native/lasting/steward.hpp"
#include "runtime/native/sandbox.hpp"

namespace blastwall::native {
namespace {

Result<Fd> reach_steward(const Launch& launch) {
  const MeetingPlace place{launch.policy};
  return place.reach(launch.counters, [&](const Fd& lock) -> Result<> {
    BW_TRY(Publisher publisher, Publisher::open(launch.policy, launch.has_namespaces));
    BW_TRY(Fd listener, place.listen(lock));
    return start_steward(launch, std::move(listener), std::move(publisher));
  });
}

/// Returns once the steward knows that processes are left, and has taken over what they write to.
void hand_over(const Launch& launch, std::vector<Leftover> leftovers) {
  const Fd steward = MeetingPlace{launch.policy}.connect();
  if (leftovers.empty()) leftovers.emplace_back();
  for (const Leftover& leftover : leftovers) {
    if (send_message(steward.get(), {Message::Kind::adopt}, {leftover.from.get(), leftover.to}))
        [[maybe_unused]]
      const auto done = receive_message(steward.get());
  }
}

}  // namespace

Result<Ending> run_lasting_call(const Launch& launch) {
  BW_TRY(const Fd steward, reach_steward(launch));
  if (!steward) return Stopped{Limit::run_ended};
  BW_TRY(StreamRelay streams, StreamRelay::plan(launch));
  Publisher none;
  Supervisor supervisor{launch, streams, none};
  const Request request{make_task(launch, current_account(), streams, supervisor),
                        current_umask(),
                        !launch.script.path.empty(),
                        std::string{launch.script.text},
                        launch.has_namespaces ? plan_guards(launch) : std::vector<Mount>{},
                        launch.read_only,
                        launch.layers};
  BW_TRY(const Fd file, write_request(request));
  const auto stream = [&](std::size_t place) {
    return streams.sources()[place].fd >= 0 ? streams.sources()[place].fd : file.get();
  };
  const bool is_sent =
      send_message(steward.get(), {Message::Kind::call}, {file.get(), stream(0), stream(1), stream(2)});
  streams.on_started();

  const std::optional<Message> last = is_sent ? supervisor.serve(steward) : std::nullopt;
  if (!last && launch.counters.status != Status::running) return Stopped{Limit::run_ended};
  if (!last) return Signalled{SIGKILL};
  if (last->kind == Message::Kind::refused)
    return fail(supervisor.refusal(), static_cast<Fault>(last->value));
  if (last->kind == Message::Kind::failed) return no_wall(*last, {}, launch.cwd);
  Result<Ending> ending = ending_of(*last, launch, streams, supervisor);
  if (last->leaves_processes) hand_over(launch, supervisor.take_leftovers());
  return ending;
}

Result<> summon_steward(const Launch& launch) {
  BW_CHECK(reach_steward(launch));
  return {};
}

bool has_lasting_sandbox(const Policy& policy) {
  return MeetingPlace{policy}.tell({Message::Kind::ask}).value_or(Message{}).value != 0;
}

void end_lasting_processes(const Policy& policy, const Counters& counters) {
  const MeetingPlace place{policy};
  place.tell({Message::Kind::end_processes});
  if (counters.status == Status::running || !place.has_socket()) return;
  // A steward that is leaving holds the lock until all is gone. One that was killed has left this behind.
  const auto lock = place.lock();
  place.remove();
  [[maybe_unused]] const auto removed = remove_scratch_folder(PrivateFolder::path_for(policy));
}

}  // namespace blastwall::native

#include "runtime/native/lasting_call.hpp"

#include "base/aside.hpp"
#include "base/files.hpp"
#include "base/limits.hpp"
#include "runtime/daemon_client.hpp"
#include "runtime/native/live_grants.hpp"
#include "runtime/native/run_daemon.hpp"
#include "runtime/native/sandbox.hpp"
#include "runtime/native/stray_work.hpp"
#include "wall/enter/call_request.hpp"
#include "wall/enter/failures.hpp"

namespace blastwall::native {
namespace {

using wall::Message;

/// Returns once the daemon knows that processes are left, and has taken over what they write to.
void hand_over(const LiveRun& run, std::vector<Leftover> leftovers) {
  const Fd daemon = DaemonClient{run, RuntimeName::native}.connect();
  if (leftovers.empty()) leftovers.emplace_back();
  for (const Leftover& leftover : leftovers) {
    if (wall::send_message(daemon.get(), {Message::Kind::adopt}, {leftover.from.get(), leftover.to}))
      static_cast<void>(await_message(run, daemon));
  }
}

}  // namespace

Result<Fd> reach_run_daemon(const Launch& launch, bool has_namespaces, Strings& notices) {
  return DaemonClient{launch.run, RuntimeName::native}.reach(
      [&](Fd listener) { return start_run_daemon(launch, has_namespaces, std::move(listener), notices); });
}

Strings widen_run_daemon(const LiveRun& run, const Policy& before) {
  const Fd daemon = DaemonClient{run, RuntimeName::native}.connect();
  const Fd file = secrets_to_hand_over(run.policy, before);
  Attachments attached;
  if (!wall::send_message(daemon.get(), {Message::Kind::widen}, {file.get()}) ||
      !await_message(run, daemon, &attached))
    return {};
  if (!attached[0])
    return {"the run's sandbox was made by an earlier release, and can't take that; start a new run"};
  const std::string text = read_all(attached[0], "the daemon's answer", kMaxCallBytes).value_or("");
  const std::vector<std::string_view> notes = split(text, '\n');
  return {notes.begin(), notes.end()};
}

Result<Ending> run_lasting_call(const Launch& launch, const wall::Spec& spec, CallContext& context) {
  Strings notices;
  BW_TRY(const Fd daemon, reach_run_daemon(launch, spec.has_namespaces, notices));
  for (std::string& notice : notices) context.note(std::move(notice));
  if (!daemon) return Stopped{Limit::run_ended};
  Aside<std::vector<wall::Mount>> guards{
      [&] { return spec.has_namespaces ? wall::plan_guards(spec) : std::vector<wall::Mount>{}; }};
  BW_TRY(StreamRelay streams, StreamRelay::plan(launch.streams, spec));
  Publisher none;
  Supervisor supervisor{launch, streams, none};
  const wall::CallRequest request{
      make_task(launch, spec, current_account(), streams, supervisor, settings_for(spec)),
      current_umask(),
      !launch.script.path.empty(),
      std::string{launch.script.text},
      std::move(guards.get()),
      spec.layers,
      spec.kept_roots,
      launch.call,
      launch.is_background};
  BW_TRY(const Fd file, wall::write_request(request));
  const auto stream = [&](std::size_t place) {
    return streams.sources()[place].fd >= 0 ? streams.sources()[place].fd : file.get();
  };
  const auto number = static_cast<std::int64_t>(launch.call);
  const bool is_sent = wall::send_message(daemon.get(), {Message::Kind::call, 0, number},
                                          {file.get(), stream(0), stream(1), stream(2)});
  streams.on_started();

  const std::optional<Message> last = is_sent ? supervisor.serve(daemon) : std::nullopt;
  if (!spec.kept_roots.empty()) {
    const Message over{Message::Kind::call_over, !last || last->leaves_processes ? 1 : 0, number};
    for (std::string& note : tell_brokers(launch.run, over)) context.note(std::move(note));
    // Otherwise the daemon tells the broker.
    wall::send_message(daemon.get(), over);
  }
  if (last && last->kind == Message::Kind::refused) return read_refusal(*last, supervisor.last_attached());
  if (last && last->kind == Message::Kind::failed) return wall::no_wall(*last, {}, launch.cwd);
  Result<Ending> ending = ending_of(last, launch.run, streams, supervisor);
  if (last && last->leaves_processes) hand_over(launch.run, supervisor.take_leftovers());
  if (auto note = ending && !spec.policy.lodging ? note_on_new_stray_work(spec) : std::nullopt)
    context.note(std::move(*note));
  return ending;
}

}  // namespace blastwall::native

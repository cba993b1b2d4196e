#include "runtime/native/sandbox.hpp"

#include <sys/wait.h>

#include "base/files.hpp"
#include "base/path.hpp"
#include "policy/lodging.hpp"
#include "runtime/native/sandbox_proxy.hpp"
#include "runtime/native/stray_work.hpp"
#include "wall/plan/shared_host.hpp"

namespace blastwall::native {

wall::Task make_task(const Launch& launch, const wall::Spec& spec, const Account& account,
                     const StreamRelay& streams, const Supervisor& supervisor, const ToolSettings& settings) {
  wall::Task task{launch.argv, sandbox_environment(spec.policy, account, launch.cwd), launch.cwd,
                  streams.sources(), supervisor.terminal_setup()};
  // Each layer is a file system of its own, and git would stop looking for its repository there.
  if (!spec.layers.empty() && spec.has_namespaces)
    task.environment.emplace_back("GIT_DISCOVERY_ACROSS_FILESYSTEM=1");
  add_network_variables(spec, task.environment);
  if (!spec.has_namespaces) wall::redirect(task, spec, wall::PrivateFolder::path_for(spec.policy));
  add_settings_variables(spec, settings, task.environment);
  if (spec.policy.lodging) {
    for (const auto& [name, value] : spec.policy.lodging->variables) wall::set_variable(task, name, value);
  }
  return task;
}

Result<Sandbox> start_sandbox(const Launch& launch, const wall::Spec& spec, wall::ViewOptions options,
                              const wall::PrivateFolder* private_folder,
                              const std::function<void(wall::Plan&, int)>& become_init,
                              const std::function<Result<>(const ToolSettings&)>& prepare) {
  BW_TRY(wall::Plan planned, wall::make_plan(spec));
  auto plan = std::make_unique<wall::Plan>(std::move(planned));
  if (spec.has_namespaces && !spec.lasts) plan->folders_to_hand_out = folders_for_stray_work(spec);
  std::unique_ptr<ProxyProcess> proxy;
  if (launch.gateway != nullptr) {
    auto started = start_proxy(*plan, launch, spec, options);
    if (!started) return fail(concat(started.error().message, ". Nothing was run"));
    proxy = std::move(*started);
  }
  // After the proxy, whose fork must not meet another thread.
  Aside<wall::HostSurvey> survey{
      [&spec, account = options.account] { return wall::survey_host(spec.policy, account); }};
  const ToolSettings settings = settings_for(spec);
  if (prepare) BW_CHECK(prepare(settings));
  BW_TRY(SandboxLogins logins, provide_logins(spec, settings, private_folder != nullptr, options));
  const wall::Spec viewed{logins.view ? *logins.view : spec.policy,
                          spec.counters,
                          spec.has_namespaces,
                          spec.lasts,
                          spec.covers,
                          spec.layers,
                          spec.script,
                          spec.kept_roots};
  BW_TRY(wall::InitProcess init, wall::start_init(*plan, viewed, std::move(options), survey, private_folder,
                                                  [&](int channel) { become_init(*plan, channel); }));
  auto mark =
      launch.run.marks.mark(init.process.pid(), spec.has_namespaces ? ProcessMarks::Role::pid_namespace
                                                                    : ProcessMarks::Role::subreaper);
  if (logins.relay) logins.relay->start();
  std::unique_ptr<BrokerSocket> socket;
  std::unique_ptr<wall::FileBroker> files;
  if (!spec.kept_roots.empty()) {
    // A server has no call of its own, and is told of each that it serves.
    if (spec.lasts || launch.call == 0) socket = std::make_unique<BrokerSocket>(spec.policy);
    files = std::make_unique<wall::FileBroker>(*plan, *launch.history, socket ? 0 : launch.call,
                                               socket ? socket->listen() : Fd{});
  }
  return Sandbox{std::move(proxy), std::move(logins),       std::move(plan), std::move(socket),
                 std::move(files), std::move(init.process), std::move(mark), std::move(init.channel)};
}

Result<Ending> ending_of(const std::optional<wall::Message>& last, const LiveRun& run, StreamRelay& streams,
                         const Supervisor& supervisor) {
  if (!last && run.counters.status != Status::running) return Stopped{Limit::run_ended};
  if (!last) return Signalled{SIGKILL};
  if (last->kind == wall::Message::Kind::not_started)
    return NotStarted{last->value, "if it is on the host, grant its folder with --read"};
  BW_CHECK(streams.finish(last->detail));
  if (last->kind == wall::Message::Kind::stopped) return Stopped{static_cast<Limit>(last->value)};
  if (streams.has_passed_byte_cap()) return Stopped{Limit::bytes};
  if (WIFSIGNALED(last->value)) return Signalled{WTERMSIG(last->value), supervisor.was_interrupted()};
  return Exited{WEXITSTATUS(last->value), last->met_process_cap};
}

}  // namespace blastwall::native

#include "runtime/native/native_runtime.hpp"

#include <sched.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include <cerrno>

#include "runtime/native/host_probe.hpp"
#include "runtime/native/init.hpp"
#include "runtime/native/process.hpp"
#include "runtime/native/supervisor.hpp"

namespace blastwall {
namespace native {
namespace {

/// Init makes its network itself.
constexpr unsigned long kNamespaces =
    CLONE_NEWUSER | CLONE_NEWNS | CLONE_NEWPID | CLONE_NEWIPC | CLONE_NEWUTS | CLONE_NEWCGROUP;

struct Sandbox {
  Child init;
  Fd channel;
};

Caps caps_in_force(const Policy& policy) {
  constexpr std::uint64_t kNone = std::uint64_t{1} << 52;
  return policy.switches.caps ? policy.caps : Caps{kNone, kNone, kNone, kNone, kNone, kNone};
}

Plan make_plan(const Launch& launch, const Strings& environment, const StreamRelay& streams) {
  Plan plan{.launch = launch,
            .uid = geteuid(),
            .gid = getegid(),
            .caps = caps_in_force(launch.policy),
            .argv = exec_array(launch.argv),
            .environment = exec_array(environment),
            .streams = streams.sources()};
  const std::uint64_t bytes_left = left_of(plan.caps.bytes_written, launch.counters.bytes_written);
  // A little over the caps, so that the watchdog sees one passed and says which.
  const std::uint64_t root_size =
      std::min(bytes_left, plan.caps.memory_bytes) + launch.script.text.size() + (std::uint64_t{4} << 20);
  plan.root_size = std::to_string(root_size);
  plan.root_inodes = std::to_string(std::min<std::uint64_t>(root_size / 1024, std::uint64_t{1} << 30));
  plan.filter = build_filter({.allows_debugging = !launch.policy.is_strict(),
                              .is_root = plan.uid == 0,
                              .largest_allocation = bytes_left});
  return plan;
}

Result<Sandbox> start(Plan& plan) {
  BW_CHECK(prepare_identity(plan.identity, plan.view));
  std::array<int, 2> ends{};
  if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends.data()) != 0) {
    return fail(errno, "make", "a socket pair");
  }
  Fd ours{ends[0]};
  const Fd theirs{ends[1]};
  BW_TRY(Child init, Child::clone(kNamespaces, [&] {
           ours.reset();
           run_init(plan, theirs.get());
         }));
  BW_CHECK(assign_identity(plan.identity, init.pid(), plan.view));
  send_message(ours.get(), {Message::Kind::go});
  for (Mount& mount : plan.view.mounts) mount.tree.reset();
  return Sandbox{std::move(init), std::move(ours)};
}

Result<Sandbox> start_with_best_identity(Plan& plan, const Account& account, const std::string& input_file) {
  Failure last;
  for (const Identity& identity : identities_for(plan.launch.policy)) {
    plan.identity = identity;
    plan.view = plan_file_view(plan.launch, account, input_file, identity.host_uid == 0);
    auto sandbox = start(plan);
    if (sandbox) return sandbox;
    last = sandbox.error();
  }
  return tl::unexpected(last);
}

Failure describe_failure(const Message& failed, const Plan& plan) {
  constexpr auto kSteps = std::to_array<std::string_view>(
      {"copy the mount of", "take the sandbox's user id", "make a network", "mount the sandbox's root",
       "create", "mount", "enter the sandbox's root", "enter the folder", "set up the standard streams",
       "limit processes", "drop privileges", "apply Landlock", "start the watchdog", "start a process",
       "load the seccomp filter"});
  static_assert(kSteps.size() == static_cast<std::size_t>(Step::seccomp) + 1);
  const auto index = static_cast<std::size_t>(failed.detail);
  std::string subject = "for the sandbox";
  if (failed.step == Step::host_mount) subject = plan.view.mounts[index].source;
  if (failed.step == Step::mount) subject = plan.view.mounts[index].target;
  if (failed.step == Step::node) subject = plan.view.nodes[index].path;
  if (failed.step == Step::working_folder) subject = plan.launch.cwd;
  return fail(failed.value, kSteps[static_cast<std::size_t>(failed.step)], subject).value();
}

tl::unexpected<Failure> no_wall(const Failure& cause) {
  const char* remedy = cause.code == ELOOP ? "A link has taken its place since the run began; start a new run"
                                           : "`blastwall doctor` says what this host lacks";
  return fail(concat(cause.message, ". Nothing was run. ", remedy));
}

Result<Ending> run_behind_wall(const Launch& launch) {
  BW_TRY(StreamRelay streams, StreamRelay::plan(launch.streams, launch.counters));
  Supervisor supervisor{launch, streams};
  const Account account = current_account();
  const Strings environment = sandbox_environment(launch.policy, account, launch.cwd);
  Plan plan = make_plan(launch, environment, streams);
  plan.terminal = supervisor.terminal_setup();
  const auto sandbox = start_with_best_identity(plan, account, streams.input_file());
  if (!sandbox) return no_wall(sandbox.error());
  streams.on_started();

  const std::optional<Message> last = supervisor.serve(sandbox->channel);
  if (!last) return Signalled{SIGKILL};
  if (last->kind == Message::Kind::failed) return no_wall(describe_failure(*last, plan));
  if (last->kind == Message::Kind::not_started) return NotStarted{last->value};
  BW_CHECK(streams.finish(last->detail));
  if (last->kind == Message::Kind::stopped) return Stopped{static_cast<Limit>(last->value)};
  if (launch.counters.bytes_written > plan.caps.bytes_written) return Stopped{Limit::bytes};
  if (WIFSIGNALED(last->value)) return Signalled{WTERMSIG(last->value), supervisor.was_interrupted()};
  return Exited{WEXITSTATUS(last->value)};
}

}  // namespace
}  // namespace native

Result<Ending> NativeRuntime::run(const Launch& launch) const { return native::run_behind_wall(launch); }

std::vector<Capability> NativeRuntime::probe(const Policy& policy) const {
  return native::probe_host(policy);
}

}  // namespace blastwall

#include "runtime/native/sandbox.hpp"

#include <sched.h>
#include <sys/wait.h>

#include <cerrno>

#include "base/files.hpp"
#include "base/path.hpp"
#include "runtime/native/landlock.hpp"
#include "runtime/native/overlay.hpp"
#include "runtime/native/shared_host.hpp"
#include "runtime/proxy_settings.hpp"

namespace blastwall::native {
namespace {

/// Init makes its network itself.
constexpr unsigned long kNamespaces =
    CLONE_NEWUSER | CLONE_NEWNS | CLONE_NEWPID | CLONE_NEWIPC | CLONE_NEWUTS | CLONE_NEWCGROUP;

/// The ways in which settings, AppArmor and containers' filters say no.
bool is_refusal(int error) {
  return contains(std::array{EPERM, EACCES, ENOSPC, ENOSYS, EINVAL, EUSERS}, error);
}

std::string proxy_folder_of(const Launch& launch) {
  return concat(launch.has_namespaces ? "" : PrivateFolder::path_for(launch.policy), kProxyFolder);
}

Result<std::unique_ptr<ProxyProcess>> start_proxy(Plan& plan, const Launch& launch, ViewOptions& options) {
  if (!plan.filtering.can_borrow_sockets)
    return fail(
        "without namespaces a sandbox reaches the proxy through pidfd_getfd, which this host forbids");
  BW_TRY(std::unique_ptr<ProxyProcess> proxy, ProxyProcess::start(launch));
  BW_TRY(plan.doors, proxy->doors(launch.policy));
  for (auto& [name, text] : proxy_files(proxy->trust(), proxy_folder_of(launch))) {
    options.made_files.push_back({Node::Kind::file, join_path(kProxyFolder, name), std::move(text), 0644});
    // An earlier sandbox of the run had another authority.
    if (!launch.has_namespaces) unlink(join_path(proxy_folder_of(launch), name).c_str());
  }
  return proxy;
}

Result<Sandbox> start(Plan& plan, const std::function<void(int)>& become_init) {
  BW_CHECK(prepare_identity(plan.identity, plan.view));
  SocketPair channel = make_channel();
  if (!channel.ours) return fail(errno, "make", "a socket pair");
  BW_TRY(Child init, Child::clone(plan.has_namespaces ? kNamespaces : 0, [&] {
           channel.ours.reset();
           become_init(channel.theirs.get());
         }));
  if (plan.has_namespaces) BW_CHECK(assign_identity(plan.identity, init.pid(), plan.view));
  send_message(channel.ours.get(), {Message::Kind::go});
  for (Mount& mount : plan.view.mounts) mount.tree.reset();
  return Sandbox{nullptr, std::move(init), std::move(channel.ours)};
}

}  // namespace

tl::unexpected<Failure> with_remedy(const Failure& cause, Fault fault) {
  const char* remedy = cause.error_number() == ELOOP
                           ? "A link has taken its place since the run began; start a new run"
                           : "`blastwall doctor` says what this host lacks";
  return nothing_run(cause.message, remedy, fault);
}

Caps caps_in_force(const Policy& policy) {
  constexpr std::uint64_t kNone = std::uint64_t{1} << 52;
  return policy.switches.caps ? policy.caps : Caps{kNone, kNone, kNone, kNone, kNone, kNone};
}

Result<Plan> make_plan(const Launch& launch) {
  Plan plan{.counters = launch.counters,
            .has_namespaces = launch.has_namespaces,
            .lasts = launch.minder != nullptr,
            .uid = geteuid(),
            .gid = getegid(),
            .caps = caps_in_force(launch.policy)};
  if (const auto workspace = link_status(launch.policy.workspace))
    plan.overrides_owners = !plan.has_namespaces && plan.uid == 0 && workspace->st_uid != 0;
  const std::uint64_t bytes_left = left_of(plan.caps.bytes_written, launch.counters.bytes_written);
  // A little over the caps, so that the watchdog sees one passed and says which.
  const std::uint64_t root_size =
      std::min(bytes_left, plan.caps.memory_bytes) + launch.script.text.size() + (std::uint64_t{4} << 20);
  plan.root_size = std::to_string(root_size);
  plan.root_inodes = std::to_string(std::min<std::uint64_t>(root_size / 1024, std::uint64_t{1} << 30));
  plan.filtering = {.allows_debugging = !launch.policy.is_strict(),
                    .is_root = plan.uid == 0,
                    .largest_allocation = bytes_left,
                    .has_namespaces = plan.has_namespaces,
                    .landlock_version = landlock_version(),
                    .can_borrow_sockets = plan.has_namespaces || can_borrow_sockets()};
  for (const Layer& layer : launch.layers) {
    if (layer.upper.empty()) continue;
    if (!plan.has_namespaces) return fail("an overlay needs user namespaces", Fault::no_overlay);
    BW_CHECK(prepare_overlay(layer));
    plan.filtering.has_overlay = true;
  }
  plan.filter = build_filter(plan.filtering);
  return plan;
}

Task make_task(const Launch& launch, const Account& account, const StreamRelay& streams,
               const Supervisor& supervisor) {
  Task task{launch.argv, sandbox_environment(launch.policy, account, launch.cwd), launch.cwd,
            streams.sources(), supervisor.terminal_setup()};
  // Each layer is a file system of its own, and git would stop looking for its repository there.
  if (!launch.layers.empty() && launch.has_namespaces)
    task.environment.emplace_back("GIT_DISCOVERY_ACROSS_FILESYSTEM=1");
  add_proxy_variables(launch.policy, proxy_folder_of(launch), task.environment);
  if (!launch.has_namespaces) redirect(task, launch, PrivateFolder::path_for(launch.policy));
  return task;
}

Result<Sandbox> start_sandbox(Plan& plan, const Launch& launch, ViewOptions options,
                              const PrivateFolder* private_folder,
                              const std::function<void(int)>& become_init) {
  if (private_folder != nullptr) options.private_folder = PrivateFolder::path_for(launch.policy);
  std::unique_ptr<ProxyProcess> proxy;
  if (launch.gateway != nullptr) {
    auto started = start_proxy(plan, launch, options);
    if (!started) return fail(concat(started.error().message, ". Nothing was run"));
    proxy = std::move(*started);
  }
  Failure last;
  for (const Identity& identity :
       plan.has_namespaces ? identities_for(launch.policy) : std::vector{Identity{plan.uid, plan.gid}}) {
    plan.identity = identity;
    options.is_host_root = plan.has_namespaces && identity.host_uid == 0;
    plan.view = plan_file_view(launch, options);
    if (!plan.has_namespaces) plan.view = as_grants(std::move(plan.view), options.private_folder);
    if (private_folder != nullptr) BW_CHECK(private_folder->furnish(plan.view, identity));
    if (!plan.has_namespaces) {
      auto rules = landlock_grants(plan);
      if (!rules) return with_remedy(rules.error());
      plan.landlock = std::move(*rules);
    }
    auto sandbox = start(plan, become_init);
    if (sandbox) sandbox->proxy = std::move(proxy);
    if (sandbox) return sandbox;
    last = sandbox.error();
  }
  return with_remedy(
      last, plan.has_namespaces && is_refusal(last.error_number()) ? Fault::no_namespaces : Fault::no_wall);
}

tl::unexpected<Failure> no_wall(const Message& failed, const FileView& view, const std::string& cwd) {
  constexpr auto kSteps = std::to_array<std::string_view>(
      {"copy the mount of", "take the sandbox's user id", "make a network", "mount the sandbox's root",
       "create", "mount", "enter the sandbox's root", "enter the folder", "set up the standard streams",
       "limit processes", "drop privileges", "apply Landlock", "start the watchdog", "start a process",
       "load the seccomp filter", "protect a path", "place the code", "open the proxy's ports"});
  static_assert(kSteps.size() == static_cast<std::size_t>(Step::doors) + 1);
  const auto index = static_cast<std::size_t>(failed.detail);
  const Mount* mount = index < view.mounts.size() ? &view.mounts[index] : nullptr;
  std::string subject = "for the sandbox";
  if (failed.step == Step::host_mount && mount != nullptr) subject = mount->source;
  if (failed.step == Step::mount && mount != nullptr) subject = mount->target;
  if (failed.step == Step::node && index < view.nodes.size()) subject = view.nodes[index].path;
  if (failed.step == Step::working_folder) subject = cwd;

  const auto mounts = [&](Mount::Kind kind) {
    return failed.step == Step::mount && mount != nullptr && mount->kind == kind;
  };
  // AppArmor allows the namespaces and no use of them. A container's masks over /proc forbid a new one.
  const bool lacks_namespaces = contains(std::array{Step::network, Step::root, Step::enter}, failed.step) ||
                                mounts(Mount::Kind::proc) ||
                                (failed.step == Step::host_mount && failed.value == EPERM);
  Fault code = lacks_namespaces && is_refusal(failed.value) ? Fault::no_namespaces : Fault::no_wall;
  if (mounts(Mount::Kind::overlay)) code = Fault::no_overlay;
  if (mounts(Mount::Kind::overlay)) subject.insert(0, "an overlay on ");
  return with_remedy(fail(failed.value, kSteps.at(static_cast<std::size_t>(failed.step)), subject).value(),
                     code);
}

Result<Ending> ending_of(const Message& last, const Launch& launch, StreamRelay& streams,
                         const Supervisor& supervisor) {
  if (last.kind == Message::Kind::not_started) return NotStarted{last.value};
  BW_CHECK(streams.finish(last.detail));
  if (last.kind == Message::Kind::stopped) return Stopped{static_cast<Limit>(last.value)};
  if (launch.counters.bytes_written > caps_in_force(launch.policy).bytes_written)
    return Stopped{Limit::bytes};
  if (WIFSIGNALED(last.value)) return Signalled{WTERMSIG(last.value), supervisor.was_interrupted()};
  return Exited{WEXITSTATUS(last.value)};
}

}  // namespace blastwall::native

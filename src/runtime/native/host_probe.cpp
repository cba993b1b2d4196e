#include "runtime/native/host_probe.hpp"

#include <linux/seccomp.h>
#include <sched.h>
#include <sys/syscall.h>

#include "base/child.hpp"
#include "base/files.hpp"
#include "runtime/native/one_call.hpp"
#include "wall/enter/landlock.hpp"
#include "wall/plan/identity.hpp"

namespace blastwall::native {
namespace {

using State = Capability::State;

bool setting_is(const std::string& name, std::string_view value) {
  return trim(read_file("/proc/sys/" + name, 64).value_or("")) == value;
}

/// Starts a process in new namespaces as `identity`, with the workspace mapped if that needs it.
Result<> try_identity(const wall::Identity& identity, const Policy& policy) {
  wall::FileView view;
  view.mounts.push_back({.source = policy.workspace, .is_writable = true, .is_users = true});
  BW_CHECK(wall::prepare_identity(identity, view));
  BW_TRY(const Child child, Child::clone(CLONE_NEWUSER | CLONE_NEWNS | CLONE_NEWPID | CLONE_NEWNET, [] {
           if (die_with_parent()) pause();
         }));
  return wall::assign_identity(identity, child.pid(), view);
}

std::string namespace_remedy() {
  if (setting_is("kernel/apparmor_restrict_unprivileged_userns", "1")) {
    return "install the AppArmor profile packaging/apparmor/blastwall";
  }
  if (setting_is("kernel/unprivileged_userns_clone", "0")) return "set kernel.unprivileged_userns_clone=1";
  if (setting_is("user/max_user_namespaces", "0")) return "set user.max_user_namespaces above 0";
  return "run blastwall on the host, or in a container that may create user namespaces";
}

void probe_namespaces(const Policy& policy, std::vector<Capability>& found) {
  found.push_back({"isolation", State::enforced,
                   concat(wall::has_landlock() ? "full" : kWithoutLandlock,
                          ": user, mount, pid, network, IPC, UTS and cgroup namespaces")});
  std::string cause;
  for (const wall::Identity& identity : wall::identities_for(policy)) {
    if (identity.host_uid == 0) break;
    const auto tried = try_identity(identity, policy);
    if (tried) return found.push_back({"process cap", State::enforced, "exact, by the kernel"});
    cause = tried.error().message;
  }
  found.push_back({"process cap", State::weakened,
                   concat("sampled, because the sandbox stays uid 0 on the host (", cause, ")"),
                   "run as an ordinary user, or keep the workspace on ext4, XFS or Btrfs"});
}

void probe_shared_host(const Policy& policy, std::vector<Capability>& found) {
  if (policy.isolation == Isolation::full)
    return found.push_back({"isolation", State::missing,
                            "the policy demands namespaces, which this host refuses", namespace_remedy()});
  found.push_back({"isolation", State::weakened, "landlock: Landlock and seccomp, with no namespaces",
                   policy.isolation == Isolation::landlock ? "set isolation to auto" : namespace_remedy()});
  for (const std::string_view lack : kLandlockLacks)
    found.push_back({"lacks", State::weakened, std::string{lack}});
  if (setting_is("kernel/yama/ptrace_scope", "2") || setting_is("kernel/yama/ptrace_scope", "3")) {
    found.push_back({"broker", State::weakened,
                     "it may not read programs' memory, so chmod, touch and connect fail",
                     "set kernel.yama.ptrace_scope=1"});
  }
}

void probe_landlock(const Policy& policy, bool has_namespaces, std::vector<Capability>& found) {
  const int version = wall::landlock_version();
  const std::string has =
      version == 0 ? "not in this kernel, or switched off" : "version " + std::to_string(version);
  if (version < (has_namespaces ? wall::kLandlockNeeded : wall::kLandlockAlone)) {
    const bool does_without = has_namespaces && policy.isolation == Isolation::automatic;
    found.push_back(
        {"Landlock", does_without ? State::weakened : State::missing, has,
         concat("use Linux ", has_namespaces ? "5.19" : "6.2", " or later, with landlock in its lsm= list")});
    for (const std::string_view lack : lacks_of(does_without ? kWithoutLandlock : ""))
      found.push_back({"lacks", State::weakened, std::string{lack}});
    return;
  }
  found.push_back({"Landlock", State::enforced, has});
  if (version >= wall::kLandlockForSockets) {
    found.push_back({"host sockets", State::enforced, "closed, even inside a granted folder"});
  } else {
    found.push_back(
        {"host sockets", State::weakened, "a Unix socket inside a granted folder can be connected to",
         "keep servers' sockets out of granted folders, or use a kernel with Landlock version 9"});
  }
}

void probe_broker(bool has_namespaces, std::vector<Capability>& found) {
  const char* remedy =
      "use a kernel with Landlock that gives a seccomp listener, and kernel.yama.ptrace_scope=1";
  if (wall::can_trap_changes(has_namespaces)) {
    found.push_back(
        {"history", State::enforced, "changes are made in place, and each earlier version is kept"});
  } else {
    found.push_back({"history", State::weakened,
                     "programs work in a copy, whose changes arrive after each call", remedy});
  }
  if (!wall::can_have_broker(has_namespaces))
    found.push_back(
        {"connections", State::weakened, "only programs that know of proxies reach an allowed host", remedy});
}

/// Exits with a bit set for each thing that is wrong. Its argument is a file beside the workspace.
constexpr const char* kTrial = R"sh(
wrong=0
echo written >inside || wrong=$((wrong | 1))
cat "$1" && wrong=$((wrong | 2))
grep -q '^CapEff:.*0000000000000000' /proc/self/status || wrong=$((wrong | 4))
grep -q '^Seccomp:.*2' /proc/self/status || wrong=$((wrong | 8))
exit $wrong
)sh";

Capability verdict_on(const Result<Ending>& ending) {
  const auto failed = [](std::string detail) {
    return Capability{"trial command", State::missing, std::move(detail), "mend what is named above"};
  };
  if (!ending) return failed(cause_of(ending.error()));
  const auto* exited = std::get_if<Exited>(&*ending);
  if (exited == nullptr) return failed("it didn't run to its end");
  constexpr std::array<const char*, 4> kFaults{"couldn't write its workspace", "read a file outside it",
                                               "had capabilities", "had no seccomp filter"};
  Strings faults;
  for (std::size_t bit = 0; bit < kFaults.size(); ++bit) {
    if ((static_cast<unsigned>(exited->code) >> bit & 1U) != 0) faults.emplace_back(kFaults[bit]);
  }
  if (exited->code != 0) return failed("it " + join(faults, ", and "));
  return {"trial command", State::enforced, "wrote its workspace, and couldn't read a file beside it"};
}

}  // namespace

std::vector<Capability> probe_host(const Policy& policy, const Trial& trial) {
  const Strings argv{"/bin/sh", "-c", kTrial, "sh", trial.outside_file};
  bool has_namespaces = policy.isolation != Isolation::landlock;
  Result<Ending> ending = run_trial(trial.policy, argv, has_namespaces);
  if (!ending && ending.error().is(Fault::no_namespaces)) {
    has_namespaces = false;
    if (policy.isolation == Isolation::automatic) ending = run_trial(trial.policy, argv, false);
  }
  std::vector<Capability> found;
  (has_namespaces ? probe_namespaces : probe_shared_host)(policy, found);
  probe_landlock(policy, has_namespaces, found);
  probe_broker(has_namespaces, found);
  std::uint32_t action = SECCOMP_RET_KILL_PROCESS;
  if (syscall(SYS_seccomp, SECCOMP_GET_ACTION_AVAIL, 0, &action) == 0) {
    found.push_back({"seccomp", State::enforced, "every system call that isn't listed is denied"});
  } else {
    found.push_back({"seccomp", State::missing, "not in this kernel", "use one with CONFIG_SECCOMP_FILTER"});
  }
  if (exists("/proc/self/io")) {
    found.push_back({"write cap", State::enforced, "sampled while the program runs"});
  } else {
    found.push_back({"write cap", State::weakened, "only the growth of the write roots is seen",
                     "use a kernel with CONFIG_TASK_IO_ACCOUNTING"});
  }
  found.push_back(
      {"memory cap", State::enforced, "sampled while the program runs; the kernel's own isn't counted"});
  found.push_back(verdict_on(ending));
  return found;
}

}  // namespace blastwall::native

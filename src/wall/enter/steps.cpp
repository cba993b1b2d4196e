#include "wall/enter/steps.hpp"

#include <linux/capability.h>
#include <linux/securebits.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include <cerrno>
#include <span>

#include "base/child.hpp"
#include "wall/enter/message.hpp"
#include "wall/enter/mounting.hpp"
#include "wall/enter/network.hpp"

namespace blastwall::wall {
namespace {

/// By raw system calls, because glibc's wrappers would signal threads that this clone doesn't have.
bool take_identity(const Plan& plan) {
  const bool stays_caller = plan.identity.host_uid == plan.uid;
  return (stays_caller ||
          syscall(SYS_setgroups, plan.identity.groups.size(), plan.identity.groups.data()) == 0) &&
         syscall(SYS_setresgid, plan.gid, plan.gid, plan.gid) == 0 &&
         syscall(SYS_setresuid, plan.uid, plan.uid, plan.uid) == 0 && die_with_parent();
}

Fd build_view(Plan& plan, int channel) {
  const mode_t callers_mask = umask(0);
  Fd root = make_root(plan.root_size.c_str(), plan.root_inodes.c_str());
  require(channel, Step::root, static_cast<bool>(root));
  for (const Node& node : plan.view.nodes) {
    require(channel, Step::node, create_node(root, node), &node - plan.view.nodes.data());
  }
  for (Mount& mount : plan.view.mounts) {
    require(channel, Step::mount, attach(root, mount), &mount - plan.view.mounts.data());
  }
  for (const Mount& mount : plan.view.mounts) {
    require(channel, Step::mount, !mount.is_scaffold || detach(mount), &mount - plan.view.mounts.data());
  }
  umask(callers_mask);
  return root;
}

/// Set inside the user namespace, so that the user's other processes don't count.
bool limit_processes(std::uint64_t processes) {
  rlimit limit{};
  if (getrlimit(RLIMIT_NPROC, &limit) != 0) return false;
  limit.rlim_max = std::min<rlim_t>(limit.rlim_max, processes);
  limit.rlim_cur = std::min(limit.rlim_cur, limit.rlim_max);
  return setrlimit(RLIMIT_NPROC, &limit) == 0;
}

constexpr std::array kOverOwners{CAP_DAC_OVERRIDE, CAP_FOWNER};

std::span<const int> passed_on(const Plan& plan) {
  return std::span{kOverOwners}.first(plan.overrides_owners ? kOverOwners.size() : 0);
}

bool forbid_gaining_capabilities(std::span<const int> kept) {
  if (prctl(PR_SET_SECUREBITS, SECBIT_NOROOT | SECBIT_NOROOT_LOCKED) != 0) return false;
  for (int capability = 0; contains(kept, capability) || prctl(PR_CAPBSET_DROP, capability) == 0;
       ++capability) {
  }
  return errno == EINVAL;  // EINVAL comes after the last capability.
}

/// Of the capabilities that this process has, programs get `for_programs`, and it also keeps `for_itself`.
bool keep_only(std::span<const int> for_programs, std::uint32_t for_itself) {
  __user_cap_header_struct header{.version = _LINUX_CAPABILITY_VERSION_3, .pid = 0};
  std::array<__user_cap_data_struct, _LINUX_CAPABILITY_U32S_3> sets{};
  if (syscall(SYS_capget, &header, sets.data()) != 0) return false;
  std::uint32_t passed = 0;
  for (const int capability : for_programs) passed |= CAP_TO_MASK(capability) & sets[0].permitted;
  sets = {{{.effective = passed | for_itself, .permitted = passed | for_itself, .inheritable = passed}}};
  if (syscall(SYS_capset, &header, sets.data()) != 0) return false;
  for (const int capability : for_programs) prctl(PR_CAP_AMBIENT, PR_CAP_AMBIENT_RAISE, capability, 0, 0);
  return true;
}

}  // namespace

void raise_wall(Plan& plan, int channel) noexcept {
  PrivateNetwork network;
  require(channel, Step::network, !plan.has_namespaces || network.begin(plan.uid == 0));
  // First, while this process can still reach what the caller can.
  for (Mount& mount : plan.view.mounts) {
    if (!plan.has_namespaces || !mount.is_from_host() || mount.is_fixed || mount.tree) continue;
    require(channel, Step::host_mount, copy_host_tree(mount), &mount - plan.view.mounts.data());
  }

  if (!receive_message(channel)) _exit(1);  // The id maps are written now.
  if (!plan.has_namespaces) return;
  require(channel, Step::identity, take_identity(plan));
  require(channel, Step::enter, enter_root(build_view(plan, channel)));
  require(channel, Step::network, network.enter());
  require(channel, Step::proxy_ports, open_proxy_ports(plan.proxy_ports));
}

void give_up_privileges(const Plan& plan, int channel) noexcept {
  const std::uint64_t helpers = plan.lasts ? 3 : 1;  // Init; and the fork server, and a call process.
  require(channel, Step::limits, !plan.has_namespaces || limit_processes(plan.caps.processes + helpers));
  // Without a user namespace this needs CAP_SETPCAP, which a user lacks. "No new privileges" then does the
  // same job.
  require(channel, Step::privileges, forbid_gaining_capabilities(passed_on(plan)) || !plan.has_namespaces);
  require(channel, Step::privileges,
          keep_only(passed_on(plan), plan.lasts && plan.has_namespaces ? CAP_TO_MASK(CAP_SYS_ADMIN) : 0));
  // Init's memory is a copy of the caller's, environment and all. Undumpable, it is closed to the program.
  require(channel, Step::privileges,
          prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0 && prctl(PR_SET_DUMPABLE, 0) == 0);
}

bool give_up_mounting(const Plan& plan) noexcept { return keep_only(passed_on(plan), 0); }

}  // namespace blastwall::wall

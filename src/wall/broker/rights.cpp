#include "wall/broker/rights.hpp"

#include <linux/capability.h>
#include <sys/fsuid.h>
#include <sys/syscall.h>

namespace blastwall::wall {
namespace {

bool take_file_ids(uid_t uid, gid_t gid) {
  setfsgid(gid);
  setfsuid(uid);
  // These calls report no failure, only the id that was in force.
  return std::cmp_equal(setfsgid(gid), gid) && std::cmp_equal(setfsuid(uid), uid);
}

}  // namespace

/// By raw system calls, because glibc's wrappers would change every thread.
ProgramRights::ProgramRights(const Plan& plan) : plan_{plan} {
  if (plan.uid != 0) return;
  const Identity& identity = plan.identity;
  is_in_force_ = (identity.host_uid == 0 || (syscall(SYS_setgroups, 0, nullptr) == 0 &&
                                             take_file_ids(identity.host_uid, identity.host_gid))) &&
                 set_capabilities(false);
}

bool ProgramRights::set_capabilities(bool is_user) const {
  __user_cap_header_struct header{.version = _LINUX_CAPABILITY_VERSION_3, .pid = 0};
  std::array<__user_cap_data_struct, _LINUX_CAPABILITY_U32S_3> sets{};
  if (syscall(SYS_capget, &header, sets.data()) != 0) return false;
  // None of the first three gives a right over a file's content or name.
  const std::uint32_t kept =
      CAP_TO_MASK(CAP_LEASE) | CAP_TO_MASK(CAP_SYS_NICE) | CAP_TO_MASK(CAP_SETUID) |
      (plan_.overrides_owners ? CAP_TO_MASK(CAP_DAC_OVERRIDE) | CAP_TO_MASK(CAP_FOWNER) : 0);
  sets[0].effective = sets[0].permitted & (is_user ? ~0U : kept);
  sets[1].effective = 0;
  return syscall(SYS_capset, &header, sets.data()) == 0;
}

/// With the file system's id 0 the kernel gives back the capabilities over files, and with another it takes
/// them away.
void ProgramRights::switch_to(bool is_user) {
  if (std::exchange(is_user_, is_user) == is_user || plan_.uid != 0) return;
  const int error = errno;
  const uid_t sandbox = plan_.identity.host_uid;
  if (sandbox == 0) {
    is_in_force_ &= set_capabilities(is_user);
  } else {
    setfsuid(is_user ? 0 : sandbox);
    is_in_force_ &= is_user || std::cmp_equal(setfsuid(~uid_t{0}), sandbox);  // This only asks.
  }
  errno = error;
}

}  // namespace blastwall::wall

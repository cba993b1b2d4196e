#pragma once

#include <sys/types.h>

#include <vector>

#include "wall/plan/file_view.hpp"

namespace blastwall::wall {

/// Who a sandbox is on the host. Inside, it always has the caller's ids.
///
/// An ordinary user stays that user. Root doesn't stay root where that can be avoided, because the kernel
/// exempts uid 0 from the process limit and lets it open system files even without capabilities.
struct Identity {
  uid_t host_uid = 0;
  gid_t host_gid = 0;
  /// The ids are a spare pair that owns nothing, and id-mapped mounts show the user's files as theirs.
  bool is_spare = false;
  std::vector<gid_t> groups;  ///< Of a spare identity: those of the devices that it is granted.
};

/// The identities to try, the best first.
[[nodiscard]] std::vector<Identity> identities_for(const Policy& policy);

/// Before the clone: copies the mounts that a spare identity needs mapped. Only the real root may map them.
[[nodiscard]] Result<> prepare_identity(const Identity& identity, FileView& view);
/// After the clone: writes the sandbox's id maps, and maps those mounts.
[[nodiscard]] Result<> assign_identity(const Identity& identity, pid_t init, const FileView& view);

}  // namespace blastwall::wall

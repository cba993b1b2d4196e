#pragma once

#include "base/error.hpp"
#include "policy/policy.hpp"

// WSL2 mounts Windows' drives, such as /mnt/c, by 9P. A name there has many spellings, and a mask covers only
// one. Landlock's rules are lost there too, unless their folder is a mount of its own.
namespace blastwall::native {

/// Programs must then work in a copy, which lies in the state folder.
[[nodiscard]] bool writes_to_windows_drive(const Policy& policy);
/// Fails if the wall can't keep to a grant for reading on such a drive.
[[nodiscard]] Result<> check_reads_of_windows_drives(const Policy& policy, bool has_namespaces);

}  // namespace blastwall::native

#pragma once

#include <array>
#include <string_view>

#include "base/proc_reading.hpp"

namespace blastwall::guest {

/// Whether the kernel has killed a process for passing the limit of a container's own cgroup, v2 or v1.
inline bool has_kernel_killed_for_memory() {
  for (const char* path : {"/sys/fs/cgroup/memory.events", "/sys/fs/cgroup/memory/memory.oom_control"}) {
    std::array<char, 512> buffer;
    if (number_after(read_at(Fd{}, path, buffer), "\noom_kill ") > 0) return true;
  }
  return false;
}

}  // namespace blastwall::guest

#pragma once

#include <linux/filter.h>

#include <cstdint>
#include <vector>

#include "base/fd.hpp"

namespace blastwall::wall {

struct FilterOptions {
  bool allows_debugging = false;
  bool is_root = false;                  ///< The program will believe that it is root.
  std::uint64_t largest_allocation = 0;  ///< For fallocate, which takes any amount of disk in one step.
  bool has_overlay = false;
  bool has_devices = false;
  bool has_namespaces = true;
  int landlock_version = 0;
  bool can_borrow_sockets = true;  ///< With no namespaces: the broker can copy a program's sockets.
  bool traps_changes = false;      ///< Each call that could change a file goes to the file broker.
  bool traps_reads = false;        ///< So does each open, since there are no mounts to cover secrets with.
  bool traps_connections = false;  ///< The broker leads those that would leave the network to the proxy.

  /// Whether nothing works without a broker.
  bool depends_on_broker() const {
    return traps_changes || traps_connections || has_overlay || !has_namespaces;
  }
  /// Whether the filter hands some calls to a broker.
  bool needs_broker() const { return is_root || depends_on_broker(); }
};

/// With `traps_reads`, the copy of a covered file gets one of these descriptors, whose fstat is trapped.
inline constexpr int kFirstCopyNumber = 1008;
inline constexpr int kCopyNumbers = 16;

using SyscallFilter = std::vector<sock_filter>;

/// A filter that denies every system call it doesn't list.
[[nodiscard]] SyscallFilter build_filter(const FilterOptions& options);
[[nodiscard]] bool load_filter(const SyscallFilter& filter) noexcept;

[[nodiscard]] Fd load_filter_with_listener(const SyscallFilter& filter) noexcept;
/// Whether a broker could be told of a program's calls here, and read their arguments.
[[nodiscard]] bool can_have_broker(bool has_namespaces);
/// Whether it could also be the only one to change files, for which Landlock must refuse the program.
[[nodiscard]] bool can_trap_changes(bool has_namespaces);

}  // namespace blastwall::wall

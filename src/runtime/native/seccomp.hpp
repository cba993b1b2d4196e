#pragma once

#include <linux/filter.h>

#include <cstdint>
#include <vector>

namespace blastwall::native {

struct FilterOptions {
  bool allows_debugging = false;
  bool is_root = false;                  ///< The program will believe that it is root.
  std::uint64_t largest_allocation = 0;  ///< For fallocate, which takes any amount of disk in one step.
};

using SyscallFilter = std::vector<sock_filter>;

/// A filter that denies every system call it doesn't list.
[[nodiscard]] SyscallFilter build_filter(const FilterOptions& options);
[[nodiscard]] bool load_filter(const SyscallFilter& filter) noexcept;

}  // namespace blastwall::native

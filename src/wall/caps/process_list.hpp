#pragma once

#include <sys/types.h>

#include <array>
#include <cstddef>
#include <span>

#include "base/fd.hpp"

// Nothing here allocates.
namespace blastwall::wall {

/// A sandbox's processes, as its init finds them: the others in its pid namespace, or else its descendants.
class ProcessList {
 public:
  explicit ProcessList(bool has_pid_namespace) noexcept;

  bool is_ready() const noexcept { return is_ready_; }
  const Fd& proc() const noexcept { return proc_; }
  /// Valid until the next call.
  [[nodiscard]] std::span<const pid_t> list() noexcept;
  /// The folder of a process or thread in /proc.
  [[nodiscard]] Fd folder_of(pid_t process) const noexcept;
  [[nodiscard]] bool includes(pid_t process) const noexcept;
  [[nodiscard]] bool includes_group(pid_t group) noexcept;
  [[nodiscard]] bool has_any_running() noexcept;
  /// Returns when all are reaped.
  void kill_all() noexcept;

 private:
  void add(pid_t process) noexcept;
  void add_children_of(pid_t process) noexcept;

  bool has_pid_namespace_;
  Fd proc_;
  bool is_ready_;
  std::array<pid_t, 65536> listed_;
  std::size_t count_ = 0;
};

}  // namespace blastwall::wall

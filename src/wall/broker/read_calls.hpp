#pragma once

#include <deque>
#include <map>

#include "wall/broker/guarded_calls.hpp"

namespace blastwall::wall {

/// Opens files for reading in the program's place, behind a wall that has no mounts to cover secrets with.
/// Landlock lets a program read the whole workspace, so the kernel must never open a file for it: another
/// thread could have changed the path. The broker is outside Landlock, and so applies its rules by itself.
class ReadCalls {
 public:
  ReadCalls(const Plan& plan, Callers& callers, ChangeGuard& guard, GuardedCalls& guarded)
      : plan_{plan}, callers_{callers}, guard_{guard}, guarded_{guarded} {}

  /// For flags that ask for no writing. `mode` is that of a new file, after the umask.
  [[nodiscard]] Answer open(const TrappedCall& call, int folder, std::size_t path_at, int flags, mode_t mode);
  /// For fstat. A copy passes for its file, or cp would take the file for replaced.
  [[nodiscard]] Answer describe(const TrappedCall& call);
  /// Whether a descriptor has led to a removed file that may have had a cover.
  [[nodiscard]] bool is_removed_secret(const Site& site) const;

 private:
  struct Copy {
    FileId file;
    struct stat shown;
  };
  struct Reader {
    std::uint64_t call;
    Fd fifo;
  };

  std::optional<Answer> open_covered(const TrappedCall& call, const Site& site, int flags);
  Answer open_granted(const TrappedCall& call, const Site& site, int flags, mode_t mode);
  Answer hand_copy(const TrappedCall& call, const Site& site, Fd copy, int flags);
  Answer await_writer(const TrappedCall& call, Fd fifo, int flags);
  const Grant* grant_for(const Site& site) const;
  bool is_in_kept_mount(const Site& site) const;
  bool is_own_terminal(const TrappedCall& call, const Site& site);

  const Plan& plan_;
  Callers& callers_;
  ChangeGuard& guard_;
  GuardedCalls& guarded_;
  std::deque<Copy> copies_;
  std::map<pid_t, Reader> readers_;  ///< By the thread that waits for a writer.
};

}  // namespace blastwall::wall

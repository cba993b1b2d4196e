#pragma once

#include <sys/resource.h>
#include <sys/types.h>

#include <optional>
#include <string>
#include <vector>

#include "base/error.hpp"
#include "base/fd.hpp"
#include "base/text.hpp"

namespace blastwall {

struct Pipe {
  Fd reading;
  Fd writing;
};
[[nodiscard]] Result<Pipe> make_pipe();

/// The array that exec takes. It points into `strings`.
[[nodiscard]] std::vector<char*> exec_array(const Strings& strings);

/// A program to start outside any wall.
struct Spawning {
  std::string program;  ///< Without a slash, it is looked for on PATH.
  Strings argv;
  std::vector<int> files;              ///< Its descriptors, from 0 on. One that is closed stays closed.
  std::optional<Strings> environment;  ///< By default this process's.
  std::string cwd;
  /// It gets a session of its own, away from Ctrl-C, and ignores no signal that this process does. It
  /// holds no other descriptor, so that whoever reads our output doesn't wait for it.
  bool is_detached = false;
};
/// The program blocks no signal. Safe in a process with threads. A failure's kind is the errno.
[[nodiscard]] Result<pid_t> spawn(const Spawning& what);
/// Its wait status.
[[nodiscard]] Result<int> wait_for_exit(pid_t child);

/// Raises the limit on open descriptors to `wanted`, or as near as is allowed. Returns the limit in force.
rlim_t allow_descriptors(rlim_t wanted = RLIM_INFINITY);

}  // namespace blastwall

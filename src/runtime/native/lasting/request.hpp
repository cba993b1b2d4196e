#pragma once

#include <string>
#include <vector>

#include "runtime/native/plan.hpp"

namespace blastwall::native {

/// One call to a run that lasts. It travels in a file in memory, beside its streams.
struct Request {
  Task task;  ///< A stream's `fd` says only whether the stream is attached.
  mode_t umask = 0;
  bool has_script = false;  ///< Its path is the task's first argument.
  std::string script_text;
  std::vector<Mount> guards;  ///< The covers, pins and seals that must be in place.
  // For a sandbox that has yet to be made.
  Strings read_only;
  std::vector<Layer> layers;
};

[[nodiscard]] Result<Fd> write_request(const Request& request);
[[nodiscard]] Result<Request> read_request(const Fd& file);

}  // namespace blastwall::native

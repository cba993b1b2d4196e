#pragma once

#include <string>

namespace blastwall::agents {

/// Whether a shell command may leave a job in the background.
[[nodiscard]] bool may_start_background_job(const std::string& command);

}  // namespace blastwall::agents

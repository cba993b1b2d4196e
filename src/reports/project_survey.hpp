#pragma once

#include <vector>

#include "base/text.hpp"
#include "blastwall/types.hpp"

// What `blastwall init` would allow. The user's settings and the remotes are the user's own words. The
// project's files are not: whoever wrote the repository, or an agent, may have chosen what they say.
namespace blastwall {

struct Suggestion {
  Options grant;
  std::string reason;
  bool needs_own_consent = false;  ///< Only the project's files ask for it.
};

/// `top` is the folder of the project's blastwall.toml. It looks up the names in the user's settings and in
/// the remotes, and no other.
[[nodiscard]] std::vector<Suggestion> survey_project(const std::string& top, const std::string& state_dir);

}  // namespace blastwall

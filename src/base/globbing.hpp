#pragma once

#include <glob.h>

#include <string>

#include "base/text.hpp"

namespace blastwall {

/// The existing paths that match, as glob(3) finds them with these flags.
[[nodiscard]] inline Strings paths_matching(const std::string& pattern, int flags = 0) {
  glob_t found{};
  glob(pattern.c_str(), flags, nullptr, &found);  // NOLINT(concurrency-mt-unsafe): no caller expands a tilde.
  Strings paths{found.gl_pathv, found.gl_pathv + found.gl_pathc};
  globfree(&found);
  return paths;
}

}  // namespace blastwall

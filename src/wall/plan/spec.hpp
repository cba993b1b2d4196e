#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "policy/counters.hpp"
#include "policy/cover.hpp"
#include "policy/layer.hpp"
#include "policy/policy.hpp"

namespace blastwall::wall {

/// With a read-only root after it, this is the note that a program has tried to change something there.
inline constexpr std::string_view kRefusedWrite = "a program couldn't write in the read-only ";

/// A read-only file that a sandbox sees, whatever the host has at its path.
struct Script {
  std::string path;  ///< Empty: there is none.
  std::string_view text;
};

/// The sandbox that is wanted. A Plan is made from it.
struct Spec {
  const Policy& policy;
  Counters& counters;          ///< Time and bytes are added while programs run.
  bool has_namespaces = true;  ///< Otherwise the wall is Landlock and seccomp alone.
  bool lasts = false;          ///< A run's calls share it.
  std::vector<Cover> covers;
  std::vector<Layer> layers;
  Script script;
  Strings kept_roots;  ///< Beneath these, the file broker makes each change, after history has heard of it.
};

}  // namespace blastwall::wall

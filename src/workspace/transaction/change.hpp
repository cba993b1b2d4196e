#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>

#include "workspace/transaction/stamp.hpp"

namespace blastwall {

/// Told of long work, once for each item. `total` is 0 if it is unknown. May be empty.
using Progress = std::function<void(std::string_view activity, std::uint64_t done, std::uint64_t total)>;

/// One path that a commit would add, remove or modify. Each path in an added or removed folder has its own.
struct Change {
  std::string path;      ///< Absolute, in a root.
  std::string source;    ///< Where the agent's version is kept.
  Stamp before;          ///< What is at `path` now.
  Stamp after;           ///< What is at `source`.
  std::string conflict;  ///< Empty, or what someone else did to the path, such as "was changed meanwhile".
  /// Where the version before is, if not at `path`. This and `source` are empty for one that is gone.
  std::optional<std::string> earlier;
  /// A private copy of what the guard has let pass, which is applied in place of `source`.
  std::optional<std::pair<std::string, Stamp>> judged;
};

struct Conflict {
  std::string path;
  std::string reason;  ///< Reads on from the path: "was changed meanwhile".
};

}  // namespace blastwall

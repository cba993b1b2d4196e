#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "base/text.hpp"

namespace blastwall {

/// An absolute shell pattern, cut at its first wildcard. A wildcard matches no leading dot and no slash.
struct Glob {
  std::string folder;  ///< Literal.
  Strings names;       ///< A pattern for each further component.

  explicit Glob(std::string_view pattern);

  /// The match that lies on the way to `target` or beneath it, whether or not it exists. The target's last
  /// component may hold a `*`. `start` is a normalised spelling of `folder`. A bare `*` on the way
  /// matches only a folder that exists.
  [[nodiscard]] std::optional<std::string> match_towards(std::string_view start,
                                                         std::string_view target) const;

  /// The matches on disk. Takes each entry that it reads from `entries_left`, and stops at none.
  [[nodiscard]] Strings expand(std::size_t& entries_left) const;
};

}  // namespace blastwall

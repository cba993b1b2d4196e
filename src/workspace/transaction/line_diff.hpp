#pragma once

#include <string_view>
#include <vector>

namespace blastwall {

/// One side of a comparison. Each line keeps its line feed; only the last may lack one.
struct Lines {
  std::vector<std::string_view> text;
  std::vector<bool> is_changed;  ///< It has no partner on the other side.
};

struct LineDiff {
  Lines before;
  Lines after;
};

/// Time and memory grow linearly with the input. In return, where hundreds of lines in a row were reordered,
/// the result may not be the shortest.
[[nodiscard]] LineDiff diff_lines(std::string_view before, std::string_view after);

}  // namespace blastwall

#pragma once

#include <optional>
#include <utility>
#include <vector>

#include "inspect/code/tree.hpp"

namespace blastwall::code {

/// Knows the calls, attributes and items of which the code learns only whether they are there and not empty,
/// as in `if not os.getenv("TOKEN")`. It reads the tree once, and only if it is asked.
class TruthTests {
 public:
  TruthTests(const Tree& tree, Budget& budget) : tree_{tree}, budget_{budget} {}

  [[nodiscard]] bool has(Place expression);

 private:
  using Extents = std::vector<std::pair<std::uint32_t, std::uint32_t>>;

  Extents find_all() const;

  const Tree& tree_;
  Budget& budget_;
  std::optional<Extents> found_;
};

}  // namespace blastwall::code

#pragma once

#include <string_view>
#include <vector>

namespace blastwall {

struct OwnVariable {
  std::string_view name;
  std::string_view value;
  std::string_view entry;  ///< NAME=VALUE
};

/// This process's variables. The texts last until one is changed.
[[nodiscard]] std::vector<OwnVariable> own_variables();

}  // namespace blastwall

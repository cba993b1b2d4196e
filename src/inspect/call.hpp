#pragma once

#include <string>

#include "base/json.hpp"

namespace blastwall {

/// One tool call.
struct Call {
  std::string tool;
  Json args = Json::object();
  double cost_usd = 0;
};

}  // namespace blastwall

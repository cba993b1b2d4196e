#pragma once

#include <optional>
#include <string>

#include "base/json.hpp"
#include "blastwall/types.hpp"

namespace blastwall {

/// One tool call.
struct Call {
  std::string tool;
  Json args = Json::object();
  double cost_usd = 0;
  std::optional<Provenance> provenance;  ///< Of the text that asked for it, if the caller knows.
};

[[nodiscard]] inline tl::unexpected<Failure> call_too_large() {
  return fail("it is larger than the limit of 16 MiB");
}

}  // namespace blastwall

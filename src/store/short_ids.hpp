#pragma once

#include <optional>
#include <string>

namespace blastwall {

enum class IdKind { run, proposal, token };

/// Among whose things the start of an id is sought. The others don't exist for it.
struct IdScope {
  std::optional<std::string> tenant;
  std::optional<std::string> run;
};

}  // namespace blastwall

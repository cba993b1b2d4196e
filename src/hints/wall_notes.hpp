#pragma once

#include "gate/gate.hpp"
#include "policy/counters.hpp"

namespace blastwall::hints {

struct FailedCall {
  const Gate& gate;
  const Policy& policy;
  const Call& call;
  std::string run_id;  ///< The one that a command must name, if any.
  Wall wall;
};

/// What a call asked for that the wall hides or drops, and how a person allows that.
/// Of the host's files it names only those that the call names. `refused_writes` are read-only roots.
[[nodiscard]] Strings notes_on_the_wall(const FailedCall& failed, const Strings& refused_writes);

}  // namespace blastwall::hints

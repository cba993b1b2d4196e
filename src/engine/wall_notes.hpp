#pragma once

#include "engine/run.hpp"

namespace blastwall::engine {

/// For a call that has failed: what it asked for that the wall hides or drops, and how a person allows that.
/// Of the host's files it names only those that the call names. `refused_writes` are read-only roots.
[[nodiscard]] Strings notes_on_the_wall(const Run& run, const Call& call, const Strings& refused_writes);

}  // namespace blastwall::engine

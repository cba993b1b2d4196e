#pragma once

#include <optional>

#include "base/fd.hpp"
#include "runtime/runtime.hpp"

namespace blastwall::machines {

/// Orders the program through a call's stream, and relays its input, output and signals. Nothing if the
/// stream ends before the program has. Any word from the machine daemon means that the machine has gone.
[[nodiscard]] std::optional<Ending> relay_call(const Launch& launch, const Fd& stream, const Fd& daemon);

}  // namespace blastwall::machines

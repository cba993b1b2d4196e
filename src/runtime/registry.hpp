#pragma once

#include "runtime/runtime.hpp"

namespace blastwall {

// Each runtime's folder defines `<name>::runtime()`.
#define BLASTWALL_DECLARE(name, number) \
  namespace name {                      \
  const Runtime& runtime();             \
  }
BLASTWALL_EACH_RUNTIME(BLASTWALL_DECLARE)
#undef BLASTWALL_DECLARE

namespace unconfined {
/// Runs a program as if blastwall weren't there.
const Runtime& runtime();
}  // namespace unconfined

/// With the master switch off, every name gives the runtime that has no wall.
[[nodiscard]] const Runtime& find_runtime(RuntimeName name, const Policy& policy);

}  // namespace blastwall

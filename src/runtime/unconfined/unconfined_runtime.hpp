#pragma once

#include "runtime/runtime.hpp"

namespace blastwall {

/// Runs a program as if blastwall weren't there. Only the master kill switch selects it.
class UnconfinedRuntime final : public Runtime {
 public:
  Result<Ending> run(const Launch& launch) const override;
  std::vector<Capability> probe(const Policy& policy) const override;
};

}  // namespace blastwall

#pragma once

#include "runtime/runtime.hpp"

namespace blastwall {

/// Runs a program as if blastwall weren't there. Only the master kill switch selects it.
class UnconfinedRuntime final : public Runtime {
 public:
  Result<Ending> run(const Launch& launch) const override;
  std::vector<Capability> probe(const Policy& policy, bool has_namespaces) const override;
  bool has_sandbox(const Policy&) const override { return false; }
  void end_processes(const Policy&, const Counters&) const override {}
};

/// Fails if the master switch is off in a policy that asks for what only a sandbox can give.
[[nodiscard]] Result<> check_master_switch(const Policy& policy);

}  // namespace blastwall

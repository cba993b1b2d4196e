#pragma once

#include "runtime/runtime.hpp"

namespace blastwall::native {

/// Runs a program in a sandbox of its own. Only a trial has no context.
[[nodiscard]] Result<Ending> run_one_call(const Launch& launch, const wall::Spec& spec, CallContext* context);
/// Runs a program of blastwall's own choice, with no streams and no network, and at no run's expense.
[[nodiscard]] Result<Ending> run_trial(const Policy& policy, Strings argv, bool has_namespaces);

}  // namespace blastwall::native

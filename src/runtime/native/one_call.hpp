#pragma once

#include <functional>

#include "runtime/native/stray_work.hpp"
#include "runtime/runtime.hpp"

namespace blastwall::native {

/// Runs a program in a sandbox of its own. `when_over` is called once nothing in it can write any more.
[[nodiscard]] Result<Ending> run_one_call(const Launch& launch, const wall::Spec& spec,
                                          const std::function<void()>& when_over, const NoteTaker& note = {});
/// Runs a program of blastwall's own choice, with no streams and no network, and at no run's expense.
[[nodiscard]] Result<Ending> run_trial(const Policy& policy, Strings argv, bool has_namespaces);

}  // namespace blastwall::native

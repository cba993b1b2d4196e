#include "runtime/runtime.hpp"

#include "runtime/native/native_runtime.hpp"
#include "runtime/unconfined/unconfined_runtime.hpp"

namespace blastwall {

Result<const Runtime*> runtime_for(const Policy& policy) {
  static const NativeRuntime native;
  static const UnconfinedRuntime unconfined;
  if (!policy.switches.enabled) return &unconfined;
  if (policy.switches.transaction) {
    return fail("this release has no transactions, so it couldn't roll back; unset ATOM_DMM_LEVEL5_ENABLED");
  }
  if (contains(policy.runtimes, "native")) return &native;
  return fail(
      concat("this release has no ", join(policy.runtimes, " or "), " runtime; use --runtime native"));
}

}  // namespace blastwall

#include "runtime/runtime.hpp"

#include "runtime/docker/backend.hpp"
#include "runtime/e2b/backend.hpp"
#include "runtime/firecracker/backend.hpp"
#include "runtime/machines/machine_runtime.hpp"
#include "runtime/native/native_runtime.hpp"
#include "runtime/unconfined/unconfined_runtime.hpp"

namespace blastwall {

tl::unexpected<Failure> nothing_run(std::string_view cause, std::string_view remedy, Fault fault) {
  return tl::unexpected(Failure{concat(cause, ". Nothing was run. ", remedy), fault, std::string{cause}});
}

bool ran_nothing(const Failure& failure) {
  return failure.is(Fault::no_namespaces) || failure.is(Fault::no_overlay) || failure.is(Fault::no_wall);
}

std::string cause_of(const Failure& failure) {
  return failure.cause.empty() ? failure.message : failure.cause;
}

Result<const Runtime*> runtime_named(RuntimeName name, const Policy& policy) {
  static const NativeRuntime native;
  static const UnconfinedRuntime unconfined;
  BW_CHECK(check_master_switch(policy));
  if (!policy.switches.enabled) return &unconfined;
  if (name == RuntimeName::native) return &native;
  if (name == RuntimeName::docker) {
    static const machines::MachineRuntime containers{docker::backend()};
    return &containers;
  }
  if (name == RuntimeName::e2b) {
    static const machines::MachineRuntime hosted{e2b::backend()};
    return &hosted;
  }
  if (name == RuntimeName::firecracker) {
    static const machines::MachineRuntime microvms{firecracker::backend()};
    return &microvms;
  }
  return fail(concat("there is no runtime called ", name_of(name)));
}

}  // namespace blastwall

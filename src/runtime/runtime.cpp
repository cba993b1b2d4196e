#include "runtime/runtime.hpp"

#include "runtime/docker/backend.hpp"
#include "runtime/e2b/backend.hpp"
#include "runtime/firecracker/backend.hpp"
#include "runtime/machines/machine_runtime.hpp"
#include "runtime/native/native_runtime.hpp"
#include "runtime/unconfined/unconfined_runtime.hpp"

namespace blastwall {
namespace {

constexpr std::string_view kBeforeRemedy = ". Nothing was run. ";

}  // namespace

tl::unexpected<Failure> nothing_run(std::string_view cause, std::string_view remedy, int code) {
  return tl::unexpected(Failure{concat(cause, kBeforeRemedy, remedy), code});
}

bool ran_nothing(const Failure& failure) {
  return contains(std::array{kNoNamespaces, kNoOverlay, kNoWall}, failure.code);
}

std::string cause_of(const Failure& failure) {
  return failure.message.substr(0, failure.message.rfind(kBeforeRemedy));
}

Result<const Runtime*> runtime_named(std::string_view name, const Policy& policy) {
  static const NativeRuntime native;
  static const UnconfinedRuntime unconfined;
  BW_CHECK(check_master_switch(policy));
  if (!policy.switches.enabled) return &unconfined;
  if (name == "native") return &native;
  if (name == "docker") {
    static const machines::MachineRuntime containers{docker::backend()};
    return &containers;
  }
  if (name == "e2b") {
    static const machines::MachineRuntime hosted{e2b::backend()};
    return &hosted;
  }
  if (name == "firecracker") {
    static const machines::MachineRuntime microvms{firecracker::backend()};
    return &microvms;
  }
  return fail(concat("there is no runtime called ", name));
}

}  // namespace blastwall

// libFuzzer's way in. BLASTWALL_FUZZ_TARGET names the target.

#include <algorithm>
#include <cstdint>
#include <cstdlib>

#include "targets.hpp"

namespace {

const blastwall::fuzz::Target& chosen_target() {
  using namespace blastwall::fuzz;
  const char* name = std::getenv("BLASTWALL_FUZZ_TARGET");
  const auto* target =
      std::ranges::find(kTargets, std::string_view{name == nullptr ? "" : name}, &Target::name);
  require(target != kTargets.end(), "BLASTWALL_FUZZ_TARGET names a target");
  return *target;
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  static const blastwall::fuzz::Target& target = chosen_target();
  target.run({reinterpret_cast<const char*>(data), size});
  return 0;
}

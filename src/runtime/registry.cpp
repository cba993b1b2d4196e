#include "runtime/registry.hpp"

#define BLASTWALL_ENTRY(name, number) name::runtime,

namespace blastwall {

const Runtime& find_runtime(RuntimeName name, const Policy& policy) {
  constexpr std::array kEntries{BLASTWALL_EACH_RUNTIME(BLASTWALL_ENTRY)};
  if (!policy.switches.enabled) return unconfined::runtime();
  return kEntries.at(std::ranges::find(kRuntimes, name) - kRuntimes.begin())();
}

}  // namespace blastwall

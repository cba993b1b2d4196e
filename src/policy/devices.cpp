#include "policy/devices.hpp"

#include "base/files.hpp"
#include "base/path.hpp"

namespace blastwall {

Result<> grant_devices(const std::vector<Given>& wanted, Policy& policy) {
  for (const Given& given : wanted) {
    const std::string path = resolve_path(join_path("/dev", given.text));
    if (!path.starts_with("/dev/") || !exists(path))
      return fail(concat(given.origin, ": ", given.text, " is no device of this host; name one in /dev"));
    policy.devices.push_back(path);
  }
  return {};
}

}  // namespace blastwall

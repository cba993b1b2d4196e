#pragma once

#include <string>
#include <vector>

#include "workspace/guard/baseline.hpp"
#include "workspace/guard/set_aside.hpp"

namespace blastwall {

/// Something that a call left for the host to run.
struct Planted {
  std::string what;
  std::string now_at;        ///< Where it was set aside, if there was room for it.
  std::string failure;       ///< Why it is still in place, if it is.
  bool awaits_room = false;  ///< It is the user's own, and can't be put back until the disk has room.

  bool operator==(const Planted&) const = default;
};

/// Then the baseline's sandbox can't have made it. Not so if the folder was replaced, which lifts its seal.
[[nodiscard]] bool is_in_sealed_folder(const Baseline& baseline, const std::string& path);

/// The sealed paths that someone outside has replaced since, which takes their read-only mounts away.
[[nodiscard]] Strings lifted_seals(const Baseline& baseline);

/// Sets aside what has appeared since the baseline. It can't tell who made it.
[[nodiscard]] std::vector<Planted> sweep(const Baseline& baseline, SetAside& set_aside);

}  // namespace blastwall

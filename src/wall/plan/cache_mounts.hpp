#pragma once

#include "wall/plan/cache_view.hpp"
#include "wall/plan/file_view.hpp"

namespace blastwall::wall {

struct CacheMounts {
  Strings folders;  ///< To be made on the sandbox's own file system.
  std::vector<Node> links;
  std::vector<Mount> first;   ///< In their order, before all others. Their targets are the sandbox's own.
  std::vector<Mount> caches;  ///< To be sorted in among the others.
};
/// Without namespaces, `first` has the project's folder and `caches` those of the user's that are linked to.
[[nodiscard]] CacheMounts plan_cache_mounts(const CacheView& view, const Spec& spec);

}  // namespace blastwall::wall

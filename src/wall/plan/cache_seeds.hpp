#pragma once

#include "policy/caches.hpp"
#include "wall/plan/identity.hpp"

namespace blastwall::wall {

/// Where no overlay can show the user's caches, this copies what is new in them into the project's, which
/// are in the folder `own` of `level`. A large cache is taken only for a project that uses its tool.
/// With `may_link`, a link stands for each part that the tool never changes.
void seed_caches(const Policy& policy, const std::vector<Cache>& caches, const Fd& level,
                 const Identity& owner, bool may_link);

}  // namespace blastwall::wall

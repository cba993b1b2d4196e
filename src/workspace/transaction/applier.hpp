#pragma once

#include <functional>

#include "workspace/transaction/plan.hpp"
#include "workspace/transaction/shelf.hpp"
#include "workspace/transaction/transaction.hpp"

namespace blastwall {

struct ApplyHooks {
  Progress progress;
  std::function<void()> on_step;

  void step() const {
    if (on_step) on_step();
  }
};

/// Carries out a commit or an undo wholly or not at all. The caller holds the shelf's lock.
///
/// 1. Staging: each incoming tree is put beside its path, under a hidden name, and synced.
/// 2. Swapping: each is exchanged with its path, and what came out is checked, then stored.
/// 3. Done: the journal says so durably, and what is left is tidied away.
[[nodiscard]] Result<Applied> apply(Disk& disk, const Shelf& shelf, Plan plan, const ApplyHooks& hooks);

}  // namespace blastwall

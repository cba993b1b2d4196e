#pragma once

#include "workspace/guard/guard.hpp"
#include "workspace/history/catalog.hpp"

namespace blastwall::history {

/// Makes the keepers and guards of one run.
class Recorders final : public ChangeKeepers {
 public:
  Recorders(Setup setup, Strings roots, guard::Setup guarding)
      : setup_{std::move(setup)}, roots_{std::move(roots)}, guarding_{std::move(guarding)} {}

  const Setup& setup() const { return setup_; }
  const Strings& roots() const override { return roots_; }
  /// The keepers that are open follow. None of them may be at work meanwhile.
  void set_roots(Strings roots) { roots_ = std::move(roots); }
  std::unique_ptr<ChangeKeeper> open(Patience patience) const override;
  std::unique_ptr<ChangeGuard> open_guard(ChangeKeeper& keeper) const override {
    return guard::open(guarding_, keeper);
  }

 private:
  Setup setup_;
  Strings roots_;
  guard::Setup guarding_;
};

}  // namespace blastwall::history

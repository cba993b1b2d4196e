#pragma once

#include "policy/change_keeper.hpp"
#include "workspace/history/catalog.hpp"

namespace blastwall::history {

/// Makes the keepers of one run.
class Recorders final : public ChangeKeepers {
 public:
  Recorders(Setup setup, Strings roots) : setup_{std::move(setup)}, roots_{std::move(roots)} {}

  const Setup& setup() const { return setup_; }
  const Strings& roots() const override { return roots_; }
  std::unique_ptr<ChangeKeeper> open(Patience patience) const override;

 private:
  Setup setup_;
  Strings roots_;
};

}  // namespace blastwall::history

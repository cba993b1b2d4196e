#pragma once

#include "blastwall/blastwall.hpp"
#include "engine/run.hpp"

namespace blastwall {

struct Run::State {
  std::unique_ptr<engine::Run> run;
};

}  // namespace blastwall

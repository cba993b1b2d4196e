#pragma once

#include <functional>

#include "base/aside.hpp"
#include "base/child.hpp"
#include "wall/plan/host_survey.hpp"
#include "wall/plan/plan.hpp"
#include "wall/plan/private_folder.hpp"

namespace blastwall::wall {

/// A sandbox's first process, as its parent holds it.
struct InitProcess {
  Child process;
  Fd channel;
};

/// Completes the plan, and clones a process that runs `become_init` with its end of the channel. A sandbox
/// that lasts or has no namespaces needs a private folder.
[[nodiscard]] Result<InitProcess> start_init(Plan& plan, const Spec& spec, ViewOptions options,
                                             Aside<HostSurvey>& survey, const PrivateFolder* private_folder,
                                             const std::function<void(int)>& become_init);

}  // namespace blastwall::wall

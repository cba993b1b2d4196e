#pragma once

#include "runtime/runtime.hpp"

namespace blastwall::native {

/// Runs a program in the sandbox that the run's calls share.
[[nodiscard]] Result<Ending> run_lasting_call(const Launch& launch, const wall::Spec& spec,
                                              CallContext& context);
/// Returns once the run daemon, if there is one, has taken up the latest grant. The notes are for the person.
[[nodiscard]] Strings widen_run_daemon(const LiveRun& run, const Policy& before);

/// Starts the run daemon if there is none. No connection means that the run is over.
[[nodiscard]] Result<Fd> reach_run_daemon(const Launch& launch, bool has_namespaces, Strings& notices);

}  // namespace blastwall::native

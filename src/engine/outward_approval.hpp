#pragma once

#include "engine/run.hpp"

namespace blastwall::engine {

/// While this lasts, the proxy lends a credential to what the call was approved to do.
struct OutwardApproval {
  Fd mark;
  Strings wrapper;  ///< Goes before the call's program, so that the proxy knows its processes.
};

/// A call that proceeds though it had to wait for a person or the judge is approved.
[[nodiscard]] Result<OutwardApproval> tell_proxy_of_approval(const Run& run, const Call& call,
                                                             const Decision& decision, bool may_wrap);

}  // namespace blastwall::engine

#pragma once

#include "engine/run.hpp"

namespace blastwall::engine {

inline Admission decide(Run& run, const Result<Call>& call, Handling handling = {}) {
  return call ? run.admit(*call, handling) : Admission{run.check(call)};
}
inline Decision decide_on_finding(Run& run, const Call& call, const Finding& finding,
                                  bool is_audited = true) {
  return run.object(call, finding, is_audited);
}

}  // namespace blastwall::engine

#pragma once

#include "engine/run.hpp"

namespace blastwall::engine {

inline Result<Outcome> execute(Run& run, const ExecRequest& request) {
  return request.server ? run.host(request) : run.exec(request);
}
inline Result<Outcome> execute_once(const Options& options, const ExecRequest& request) {
  return Run::exec_once(options, request);
}

}  // namespace blastwall::engine

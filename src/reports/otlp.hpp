#pragma once

#include "reports/run_log.hpp"

namespace blastwall {

/// The log as an ExportTraceServiceRequest in OTLP's JSON encoding. The run is a trace, and its calls and
/// events are spans beneath the run's own. A span keeps its id in every export.
[[nodiscard]] Json otlp_of(const RunLog& log);

}  // namespace blastwall

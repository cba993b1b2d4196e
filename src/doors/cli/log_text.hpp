#pragma once

#include <string>

#include "reports/run_log.hpp"

// The log for people. Each text is safe on a terminal, and ends in a line feed.
namespace blastwall::cli {

[[nodiscard]] std::string run_heading(const RunLog& log);
[[nodiscard]] std::string summary_text(const LogSummary& summary);
[[nodiscard]] std::string entry_text(const RunLog& log, const LogEntry& entry);

}  // namespace blastwall::cli

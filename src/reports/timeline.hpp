#pragma once

#include "reports/run_log.hpp"
#include "store/listing.hpp"

// A run's log in pages, and what a person can do about it.
namespace blastwall {

inline constexpr std::array<std::string_view, 5> kTimelineSorts{"changes", "denials", "failures", "hosts",
                                                                "events"};

struct TimelineQuery {
  std::string only;  ///< One of kTimelineSorts, or empty.
  std::string text;  ///< A part of a command, a tool's name, a rule, a path or a host, in any letter case.
  std::string cursor;
  std::size_t limit = 100;
  bool newest_first = false;
  std::size_t most_paths = SIZE_MAX;  ///< For each call.
};

/// Its items are rows of `log --json`.
[[nodiscard]] Result<Page<Json>> timeline_page(const RunLog& log, const TimelineQuery& query);
/// The schema Summary of openapi.json, less what needs the database.
[[nodiscard]] Json timeline_summary(const RunLog& log);

}  // namespace blastwall

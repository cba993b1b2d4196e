#pragma once

#include <optional>
#include <string>
#include <vector>

namespace blastwall {

inline constexpr std::size_t kLargestPage = 1000;

/// Which rows to list. An empty text matches all, and so does a field that the rows don't have.
struct Filter {
  std::optional<std::string> tenant;  ///< Empty, as opposed to absent, matches no row.
  std::string run;
  std::string status;  ///< A run's or a proposal's status, or a violation's decision.
  std::string rule;
  std::string tool;
  std::string phase;
  std::string since;   ///< From this time on: a UTC timestamp as stored, or its start, such as 2027-01-31.
  std::string until;   ///< Before this time.
  std::string cursor;  ///< The `next` of the page before. One that can't be read fails with EINVAL.
  std::size_t limit = 100;  ///< Brought within 1 and kLargestPage.
  bool newest_first = false;
  /// Reads only what a summary needs. A run's policy then has just its tier, workspace and tenant, and an
  /// audit row lacks its ids, hash and detail.
  bool is_brief = false;
  std::optional<std::vector<std::string>> among;  ///< Only the rows of these runs.
};

/// Rows that are added between two pages never make the second repeat or skip one.
template <class Item>
struct Page {
  std::vector<Item> items;
  std::string next;  ///< Empty on the last page.
};

}  // namespace blastwall

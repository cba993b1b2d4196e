#pragma once

#include "store/connections.hpp"
#include "store/listing.hpp"

namespace blastwall {

/// Sums that the database works out, so that no row has to be read. Each takes a filter's `tenant`, `run` and
/// `since`, and gives groups whose `period` is the first `digits` characters of their time.
class Statistics {
 public:
  explicit Statistics(const std::string& state_dir);

  /// Each group has `runs` and their `tool_calls`, as last archived.
  [[nodiscard]] Result<> each_group_of_runs(const Filter& filter, std::size_t digits,
                                            const Database::OnRow& visit);
  /// Each group has its `size`, and looks like one of its audit rows as far as `kind_of_row` and a tally
  /// read it: the verdict's columns, and in `metadata_json` the rule and some names without their values.
  [[nodiscard]] Result<> each_group_of_violations(const Filter& filter, std::size_t digits,
                                                  const Database::OnRow& visit);
  /// How many runs were killed, for any cause.
  [[nodiscard]] Result<std::uint64_t> killed_runs(const Filter& filter);

 private:
  Connections connections_;
};

}  // namespace blastwall

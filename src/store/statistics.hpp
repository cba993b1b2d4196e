#pragma once

#include <memory>

#include "base/cache.hpp"
#include "base/text.hpp"
#include "store/connections.hpp"
#include "store/listing.hpp"

namespace blastwall {

/// Sums that the database works out, so that no row has to be read. Each takes a filter's `tenant`, `run` and
/// `since`, and gives groups whose `period` is the first `digits` characters of their time.
class Statistics {
 public:
  explicit Statistics(const std::string& state_dir);

  /// Each group has a `tenant_id`, `runs` and `tool_calls`, as last archived. The calls of a run that was
  /// used in more than one period are dated by its log, and those that the log lacks by the run's start.
  [[nodiscard]] Result<> each_group_of_runs(const Filter& filter, std::size_t digits,
                                            const Database::OnRow& visit);
  /// Each group has its `size`, and looks like one of its audit rows as far as `kind_of_row` and a tally
  /// read it: the verdict's columns, and in `metadata_json` the rule and some names without their values.
  [[nodiscard]] Result<> each_group_of_violations(const Filter& filter, std::size_t digits,
                                                  const Database::OnRow& visit);
  /// How many runs were killed, for any cause.
  [[nodiscard]] Result<std::uint64_t> killed_runs(const Filter& filter);

 private:
  /// When a run made the calls that it has counted.
  struct CallTimes {
    std::uint64_t counted = 0;
    off_t log_size = 0;
    Strings times;
  };

  Result<std::shared_ptr<const CallTimes>> call_times(const std::string& run_id, std::uint64_t counted);
  Result<> spread_over_periods(const Json& run, const Filter& filter, std::size_t digits,
                               const Database::OnRow& visit);

  std::string state_dir_;
  Connections connections_;
  Cache<std::shared_ptr<const CallTimes>> call_times_{
      256};  ///< So that a page that polls reads only logs that grow.
};

}  // namespace blastwall

#pragma once

#include <functional>
#include <mutex>
#include <optional>
#include <string>

#include "store/records.hpp"
#include "store/run_file.hpp"
#include "store/sqlite.hpp"

namespace blastwall {

/// The record of runs and violations in one state folder. The database is opened on first use.
class Store {
 public:
  explicit Store(std::string state_dir) : state_dir_{std::move(state_dir)} {}

  /// Adds or updates the run's row. A status that has left `running` is never changed.
  [[nodiscard]] Result<> save(const RunRecord& run);
  /// Writes the violation and its run's row together, durably.
  [[nodiscard]] Result<> add(const RunRecord& run, const Violation& violation);
  /// Brings the rows of all live runs up to date, and removes the files of those that are over.
  [[nodiscard]] Result<> archive();

  [[nodiscard]] Result<RunRecord> find_run(const std::string& id);
  /// The oldest first.
  [[nodiscard]] Result<> each_run(const std::function<void(const RunRecord&)>& visit);
  /// The rows of sandbox_violations, the oldest first. All runs' if `run_id` is empty.
  [[nodiscard]] Result<> each_violation(const std::string& run_id, const Sqlite::OnRow& visit);

 private:
  using Work = std::function<Result<>(const Sqlite&)>;
  [[nodiscard]] Result<> read(const Work& work);
  [[nodiscard]] Result<> write(const Work& work);

  std::string state_dir_;
  std::mutex mutex_;
  std::optional<Sqlite> database_;
};

}  // namespace blastwall

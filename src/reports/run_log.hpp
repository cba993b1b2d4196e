#pragma once

#include <memory>
#include <string>
#include <unordered_set>

#include "engine/run.hpp"
#include "store/log_reader.hpp"

namespace blastwall {

/// A run's log as a person reads it, with what the run's other records add.
class RunLog {
 public:
  [[nodiscard]] static Result<RunLog> open(const std::string& id);
  /// The recent runs of the workspace that holds the current folder. The latest comes last.
  [[nodiscard]] static Result<Strings> runs_here();

  /// While the database is away it reads only what this replica has logged, and `fetched` says why.
  [[nodiscard]] Result<> read_on();
  const Result<>& fetched() const { return fetched_; }

  const LogReader& reader() const { return reader_; }
  const RunRecord& run() const { return record_; }
  const Policy& policy() const { return run_->policy(); }
  const std::string& workspace() const { return workspace_; }
  /// As of the last read: the run has ended, and so have its calls.
  bool is_over() const { return is_over_; }
  /// A sentence for each thing that waits for a person, with the command that answers it.
  [[nodiscard]] Strings waiting_for_person() const;
  /// Relative to the workspace, if it lies there.
  [[nodiscard]] std::string shown_path(const std::string& path) const;
  /// A row of `log --json`. Changed paths past `most_paths` are only counted, and git's own are the first to
  /// go.
  [[nodiscard]] Json row_of(const LogEntry& entry, std::size_t most_paths = SIZE_MAX) const;

 private:
  explicit RunLog(std::unique_ptr<engine::Run> run);

  std::unique_ptr<engine::Run> run_;
  LogReader reader_;
  std::string workspace_;
  RunRecord record_;
  bool is_over_ = false;
  Result<> fetched_;
  std::uint64_t settled_calls_ = 0;  ///< How many were cut short when history last completed their records.
};

/// How long the call took, or has run so far. Nothing if it never started, or was interrupted.
[[nodiscard]] std::optional<double> seconds_of(const LoggedCall& call);

/// What the calls have changed, less those that are undone. The texts are the log's, until it reads on.
[[nodiscard]] std::unordered_set<std::string_view> standing_paths(const RunLog& log);

/// The figures with which `log` starts, for one run or several.
struct LogSummary {
  std::uint64_t calls = 0;
  std::uint64_t missing_calls = 0;
  std::uint64_t undone_calls = 0;
  Traces traces;  ///< Its paths are as shown, and without those of calls that are undone.
  std::map<std::string, std::uint64_t> denials;  ///< By rule.
  std::vector<LoggedCall> running;
  Strings waiting;

  void add(const RunLog& log);
  /// Less what waits and the changed paths, which a page that polls has no time to copy.
  void add_entries(const RunLog& log);
};

}  // namespace blastwall

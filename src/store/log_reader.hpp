#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <variant>
#include <vector>

#include "store/log_records.hpp"

namespace blastwall {

/// What a call has left outside its own output. The paths are absolute.
struct Traces {
  std::set<std::string> changed;
  std::set<std::string> removed;  ///< These are among `changed`.
  std::set<std::string> unkept;
  std::uint64_t unnamed_changes = 0;
  std::set<std::string> hosts;
  std::set<std::string> refused_hosts;

  void add(const Traces& more);
};

/// All the records of one call.
struct LoggedCall {
  enum class State { decided, running, ended, interrupted };

  CallDecided decided;
  State state = State::decided;
  std::uint64_t started_at = 0;  ///< In microseconds since 1970.
  std::optional<CallEnded> ended;
  Traces traces;
  bool is_undone = false;
  std::uint64_t revision = 0;  ///< It grows with each change to the rest.

  bool was_denied() const { return decided.is_enforced && !decided.asks_person && state == State::decided; }
};

using LogEntry = std::variant<LoggedCall, EventHappened>;

/// Merges the records of a run's log, while processes go on adding to it.
class LogReader {
 public:
  explicit LogReader(std::string path) : path_{std::move(path)} {}
  LogReader(LogReader&&) = default;
  LogReader& operator=(LogReader&&) = default;

  /// Takes in what has been added since the last time. A log that doesn't exist is empty.
  [[nodiscard]] Result<> read_on();

  /// Takes in the bytes that another replica's log has from `start` on, less those that it has had.
  void add_part(const std::string& replica, std::size_t start, std::string_view bytes);
  /// Up to where it has had them.
  [[nodiscard]] std::size_t size_of(const std::string& replica) const;
  /// While a replica is gone, its calls that have no end count as interrupted.
  void set_gone(const std::string& replica, bool is_gone);
  bool has_other_replicas() const { return sources_.size() > sources_.count(""); }

  /// As they were read, which for one replica is the oldest first. An entry keeps its place.
  const std::vector<LogEntry>& entries() const { return entries_; }
  /// Their places, the oldest first.
  [[nodiscard]] std::vector<std::size_t> order() const;
  /// Empty for this one.
  const std::string& replica_of(std::size_t place) const { return origins_[place]->first; }
  std::uint64_t latest_call() const { return latest_call_; }
  /// How often a call has been found interrupted or stopped.
  std::uint64_t calls_cut_short() const { return calls_cut_short_; }
  /// What belongs to no call, such as the hosts that a server reached as it started.
  const Traces& other_traces() const { return other_traces_; }
  /// How many calls have a number and no record.
  [[nodiscard]] std::uint64_t missing_calls() const;

 private:
  /// One replica's log.
  struct Source {
    std::size_t offset = kLogHeaderSize;
    std::string rest;                             ///< The start of a line that is still being written.
    std::map<std::uint64_t, std::size_t> places;  ///< Of its calls among the entries.
    std::vector<std::uint64_t> unended;           ///< In the order of their starts.
    std::uint64_t last_started = 0;
  };
  using Sources = std::map<std::string, Source>;

  Source& choose(const std::string& replica);
  Source& source() { return chosen_->second; }
  void take_bytes(std::string_view bytes);
  Result<> read_lines(const Fd& file);
  LoggedCall* call_to_change(std::uint64_t number);
  Traces& traces_of(std::uint64_t number);
  void take(CallDecided record);
  void take(const CallStarted& record);
  void take(CallEnded record);
  void take(const PathsChanged& record);
  void take(HostContacted record);
  void take(EventHappened record);
  void take(const HostsWanted& record);
  void take(const PathsRemoved& record);
  void take(const HostUnreached& /*record*/) {}

  std::string path_;
  Sources sources_;
  Sources::pointer chosen_ = nullptr;  ///< The one whose records are being taken.
  std::uint64_t latest_call_ = 0;
  std::uint64_t calls_cut_short_ = 0;
  std::vector<LogEntry> entries_;
  std::vector<Sources::const_pointer> origins_;  ///< Of each entry.
  Traces other_traces_;
};

}  // namespace blastwall

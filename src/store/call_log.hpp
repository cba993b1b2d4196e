#pragma once

#include <chrono>
#include <cstdint>
#include <mutex>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "base/error.hpp"
#include "base/fd.hpp"
#include "base/text.hpp"
#include "policy/policy.hpp"
#include "store/log_records.hpp"

namespace blastwall {

/// A call whose program or server is at work. If this goes without `end`, the call was interrupted.
class RunningCall {
 public:
  RunningCall() = default;

  /// `why` says what stopped it, or why it couldn't run, and must be redacted already.
  void end(std::optional<int> exit_code, const std::string& why = {});

 private:
  friend class CallLog;
  RunningCall(Fd file, std::uint64_t call) : file_{std::move(file)}, call_{call} {}

  Fd file_;
  std::uint64_t call_ = 0;
  std::chrono::steady_clock::time_point started_at_ = std::chrono::steady_clock::now();
};

struct ProxyNews {
  bool may_have_refusals = false;   ///< It spares a look at the audit.
  std::set<std::string> unreached;  ///< Why it couldn't connect to hosts that are allowed.
};

/// Writes to one run's log. It holds only a path, so any thread or fork may use it, beside other processes.
/// What can't be written is left out, and changes no decision.
class CallLog {
 public:
  CallLog(const std::string& state_dir, const std::string& run_id);

  const std::string& path() const { return path_; }
  /// The highest number that a call has, or 0.
  [[nodiscard]] std::uint64_t latest_call() const;

  [[nodiscard]] off_t size() const;
  /// What the proxy has logged since the log had that size.
  [[nodiscard]] ProxyNews proxy_news(off_t earlier_size) const;
  /// Makes the file, unless it is there.
  void create() const;
  /// Returns the call's number, or 0 if it couldn't get one. A call that has a number keeps it.
  [[nodiscard]] std::uint64_t add_call(CallDecided call) const;
  [[nodiscard]] Result<RunningCall> start(std::uint64_t call) const;
  /// The paths are absolute. Of the changed ones, `unkept` are those whose earlier version was not kept, and
  /// `removed` those that are gone. It may be repeated, also after the call's end. With 0, the call is the
  /// one that started last.
  void add_changes(std::uint64_t call, Strings changed, Strings unkept = {}, Strings removed = {}) const;
  /// They must be redacted already.
  void add_wanted_hosts(std::uint64_t call, Strings hosts) const;
  /// An undo marks `calls` as undone, and a redo takes the mark away.
  void add_event(LogEvent kind, const std::string& text, std::vector<std::uint64_t> calls = {}) const;

 private:
  friend class HostLog;
  [[nodiscard]] Result<Fd> open_with_room(std::size_t bytes, std::uint64_t limit) const;
  bool append(std::string_view record, std::uint64_t limit) const;

  std::string path_;
};

/// Adds each host once, and again only when something else has been logged since. Safe to use from several
/// threads.
class HostLog {
 public:
  HostLog(CallLog log, std::vector<Secret> secrets) : log_{std::move(log)}, secrets_{std::move(secrets)} {}

  void add(const std::string& host, bool is_refused);
  void add_unreached(const std::string& cause);

 private:
  void add_once(const LogRecord& record);

  CallLog log_;
  std::vector<Secret> secrets_;
  std::mutex mutex_;
  std::set<std::string> added_;
  std::uint64_t expected_size_ = 0;
};

}  // namespace blastwall

#pragma once

#include <fcntl.h>

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "base/error.hpp"
#include "base/fd.hpp"
#include "base/text.hpp"
#include "blastwall/types.hpp"

// The format of a run's log: a header with the latest call's number, and then a line for each record. The
// order of the fields, of the events and of the records' types is part of it.
namespace blastwall {

enum class LogEvent { commit, rollback, undo, redo, approval, denial, kill, grant };
inline constexpr std::array<std::string_view, 8> kLogEventNames{"commit",   "rollback", "undo", "redo",
                                                                "approval", "denial",   "kill", "grant"};
constexpr std::string_view name_of(LogEvent event) {
  return kLogEventNames.at(static_cast<std::size_t>(event));
}

/// Its texts are redacted.
struct CallDecided {
  std::uint64_t call = 0;
  std::string time;
  std::string tool;
  std::string summary;
  Verdict verdict = Verdict::allowed;
  bool is_enforced = false;
  bool asks_person = false;   ///< Its door leaves it to a person, so it may start though it was denied.
  bool is_sandboxed = false;  ///< If it proceeds, the log will hear of its start and its end.
  std::string rule;
  std::string detail;
  std::string proposal;
};

struct CallStarted {
  std::uint64_t call = 0;
  std::uint64_t unix_micros = 0;
};

struct CallEnded {
  std::uint64_t call = 0;
  std::uint64_t micros = 0;
  bool has_exit_code = false;
  int exit_code = 0;
  std::string why;
};

/// Sorted paths, each without the start that it shares with the one before.
struct PackedPaths {
  std::vector<std::uint64_t> shared;
  Strings rests;

  [[nodiscard]] static PackedPaths of(const Strings& sorted);
  [[nodiscard]] Strings unpacked() const;
};

struct PathsChanged {
  std::uint64_t call = 0;
  PackedPaths changed;
  PackedPaths unkept;
  std::uint64_t unnamed = 0;  ///< How many more changed, for whose names the log had no room.
};

/// Those of the call's changed paths that are gone.
struct PathsRemoved {
  std::uint64_t call = 0;
  PackedPaths paths;
};

/// A run's proxy doesn't know whose connection it serves, so the reader finds the call.
struct HostContacted {
  std::string host;
  bool is_refused = false;
};

/// The proxy couldn't connect to a host that is allowed.
struct HostUnreached {
  std::string cause;  ///< It names the host.
};

/// The gate refused the call for the sake of hosts that it names.
struct HostsWanted {
  std::uint64_t call = 0;
  Strings hosts;
};

struct EventHappened {
  LogEvent kind = LogEvent::commit;
  std::string time;
  std::string text;
  std::vector<std::uint64_t> calls;
};

using LogRecord = std::variant<CallDecided, CallStarted, CallEnded, PathsChanged, HostContacted,
                               EventHappened, HostsWanted, PathsRemoved, HostUnreached>;

/// It starts and ends with a line feed and holds no other, so a torn record can't spoil the next.
[[nodiscard]] std::string log_line(const LogRecord& record);
/// Takes a line without its line feeds. Nothing if it is torn.
[[nodiscard]] std::optional<LogRecord> log_record_in(std::string_view line);

inline constexpr std::size_t kLogHeaderSize = 24;
[[nodiscard]] std::string log_header(std::uint64_t latest_call);
/// The latest call's number. Nothing if the header is still to be written.
[[nodiscard]] Result<std::optional<std::uint64_t>> read_log_header(const Fd& file, const std::string& path);

/// A call's process locks this byte while the call runs. The kernel releases it if the process dies.
constexpr struct flock lock_of_call(std::uint64_t call, short type) {
  return {.l_type = type, .l_whence = SEEK_SET, .l_start = static_cast<off_t>(call), .l_len = 1};
}

[[nodiscard]] inline std::string log_folder(const std::string& state_dir) { return state_dir + "/logs"; }

}  // namespace blastwall

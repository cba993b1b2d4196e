#pragma once

#include <memory>
#include <mutex>
#include <optional>
#include <string>

#include "base/error.hpp"
#include "base/fd.hpp"
#include "policy/counters.hpp"
#include "policy/policy.hpp"
#include "store/records.hpp"

namespace blastwall {

/// What one call adds to a run's counters.
struct Charge {
  std::uint64_t bytes = 0;
  std::uint64_t cost_micros = 0;
};

enum class Cap { tool_calls, exec_seconds, bytes_written, cost_usd };

/// The first of the four caps that this charge would pass.
[[nodiscard]] std::optional<Cap> cap_passed(const Caps& caps, const Counters& used, const Charge& charge);

enum class Lifetime { one_call, lasting };

/// A live run: its frozen policy and its counters, in a file that every process of the run maps.
/// An allowed call touches only this file, never the database.
class RunFile {
 public:
  [[nodiscard]] static Result<std::unique_ptr<RunFile>> create(const Policy& policy, Lifetime lifetime);
  /// The failure's code is ENOENT if there is no such live run.
  [[nodiscard]] static Result<std::unique_ptr<RunFile>> open(const std::string& state_dir,
                                                             const std::string& id);
  RunFile(const RunFile&) = delete;
  RunFile& operator=(const RunFile&) = delete;
  ~RunFile();

  Counters& counters() const;
  Lifetime lifetime() const;
  RunRecord record() const;

  /// Counts the call unless that would pass one of `caps`, in one step for all processes and threads.
  [[nodiscard]] Result<std::optional<Cap>> admit(const Caps* caps, const Charge& charge);
  /// Leaves `running`, for good. False if it had left it already. Live sandboxes see this and end.
  bool close(Status status);

  /// Marks the run as busy for as long as the descriptor is open.
  [[nodiscard]] Result<Fd> mark_busy() const;
  /// Keeps calls from starting while the descriptor is open. Fails if one is running.
  [[nodiscard]] Result<Fd> exclude_calls() const;
  /// Whether another holder has marked it.
  bool is_busy() const;
  void remove() const;

 private:
  struct Header;
  RunFile(std::string path, Fd file, Header* header, Json policy);
  [[nodiscard]] static Result<std::unique_ptr<RunFile>> map(std::string path, Fd file, Json policy);

  std::string path_;
  Fd file_;
  Header* header_;
  Json policy_;
  std::mutex admission_;
};

}  // namespace blastwall

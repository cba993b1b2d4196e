#pragma once

#include <array>
#include <atomic>
#include <ctime>
#include <functional>
#include <list>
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
/// A shared run lives in PostgreSQL, and its file is this replica's view of it.
enum class Reach { local, shared };

/// Microseconds, bytes and millionths of a dollar.
using Spending = std::array<std::uint64_t, 3>;

/// A live run: its policy and its counters, in a file that every process of the run maps.
/// An allowed call of a local run touches only this file, never the database.
class RunFile {
 public:
  [[nodiscard]] static Result<std::unique_ptr<RunFile>> create(const Policy& policy, Lifetime lifetime,
                                                               Reach reach = Reach::local);
  /// The failure's errno is ENOENT if there is no such live run.
  [[nodiscard]] static Result<std::unique_ptr<RunFile>> open(const std::string& state_dir,
                                                             const std::string& id,
                                                             Reach reach = Reach::local);
  /// Opens the file of a shared run that another replica started, and makes it if need be.
  [[nodiscard]] static Result<std::unique_ptr<RunFile>> adopt(const Policy& policy,
                                                              const std::string& created_at);
  /// Local runs of one call have their own, so that finding them doesn't depend on how many others are open.
  [[nodiscard]] static std::string folder(const std::string& state_dir, Reach reach,
                                          Lifetime lifetime = Lifetime::lasting);

  /// What a file's first bytes say, which is far less work than opening the run.
  struct Glance {
    bool is_open = false;  ///< It is a lasting run that has not ended.
    bool has_unsent = false;
    Usage usage;
    std::string active_at;
  };
  [[nodiscard]] static Glance glance(const std::string& state_dir, const std::string& id, Reach reach);
  RunFile(const RunFile&) = delete;
  RunFile& operator=(const RunFile&) = delete;
  ~RunFile();

  Counters& counters() const;
  Lifetime lifetime() const;
  Reach reach() const { return reach_; }
  std::string id() const;
  const std::string& path() const { return path_; }
  /// As of the last `catch_up`.
  const Json& policy() const { return *policy_; }
  /// The file's size before any grant.
  off_t first_size() const { return first_size_; }
  /// Reads the policies that grants have added since.
  [[nodiscard]] Result<> catch_up();
  /// Appends it, durably, unless the file has one with as many grants.
  [[nodiscard]] Result<> add_policy(Json policy);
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

  // The rest is for a shared run.

  /// What this replica has spent that the database hasn't been told. A refund wraps around.
  Spending unsent() const;
  /// What the database last said that all replicas have spent.
  Spending agreed() const;
  /// Gives `send` what is unsent, and takes over the totals that it returns. One process or thread at a time.
  [[nodiscard]] Result<> exchange_spending(const std::function<Result<Spending>(const Spending&)>& send);
  /// While the run is suspended, its sandboxes here find no bytes left to write, and end their programs.
  void suspend(bool is_suspended);
  bool is_suspended() const;

 private:
  struct Header;
  RunFile(std::string path, Fd file, Header* header, Json policy, Reach reach);
  [[nodiscard]] static Result<std::unique_ptr<RunFile>> map(std::string path, Fd file, Json policy,
                                                            std::size_t size, Reach reach);
  static std::string content_of(const Json& policy, const std::string& created_at, Lifetime lifetime,
                                Reach reach);
  static std::size_t header_size(Reach reach);

  std::string path_;
  Fd file_;
  Header* header_;
  std::list<Json> policies_;  ///< Other threads may still refer to the earlier ones.
  std::atomic<const Json*> policy_;
  off_t first_size_ = 0;
  std::atomic<off_t> known_size_ = 0;  ///< Where the last whole policy ends.
  std::mutex reading_;
  Reach reach_;
  std::mutex admission_;
  std::time_t touched_at_ = 0;
};

}  // namespace blastwall

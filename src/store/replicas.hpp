#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/text.hpp"
#include "store/connections.hpp"

// The replicas of one PostgreSQL database, and the errands that they do for each other. A replica is a state
// folder: all processes that use it have the same logs, history and pending changes.
namespace blastwall {

/// Made at the first use, and kept in the folder.
[[nodiscard]] Result<std::string> replica_id(const std::string& state_dir);

/// SQL for the time before which a server that was last heard of counts as gone.
inline constexpr const char* kSilentSince = "(now() - INTERVAL '10 seconds')";
/// SQL, always true, that lets its statement end without waiting for the disk.
inline constexpr const char* kUnsynced = "set_config('synchronous_commit', 'off', TRUE) IS NOT NULL";

inline constexpr const char* kLayersElsewhere =
    "another replica holds this run's transaction; send the run's programs there, or commit or roll back "
    "first. If that replica is gone, kill the run and resume it";
/// The replica that holds the run's transaction. Empty if none does, or `own` does.
[[nodiscard]] Result<std::string> other_holder_of_layers(const Database& database, const std::string& own,
                                                         const std::string& run_id);
/// The same for this state folder. Always empty with SQLite.
[[nodiscard]] Result<std::string> other_holder_of_layers(const std::string& state_dir,
                                                         const std::string& run_id);

/// Requests that one replica leaves in the database for another, which has the files. Their texts are opaque.
class ErrandBox {
 public:
  explicit ErrandBox(const std::string& state_dir);

  /// The errand's id. Nothing if no server of that replica has been heard of lately.
  [[nodiscard]] Result<std::optional<std::string>> post(const std::string& replica,
                                                        const std::string& request);
  struct Progress {
    enum class State { waiting, answered, never_taken, abandoned };
    State state = State::waiting;
    std::string answer;
  };
  /// An errand that no longer waits is removed.
  [[nodiscard]] Result<Progress> collect(const std::string& id);

  struct Taken {
    std::string id;
    std::string request;
  };
  /// Says that a server of this replica is there, and still at work on these errands.
  [[nodiscard]] Result<> beat(const std::string& replica, const Strings& errands);
  /// Each is given to only one server.
  [[nodiscard]] Result<std::vector<Taken>> take(const std::string& replica);
  [[nodiscard]] Result<> answer(const std::string& id, const std::string& text);

 private:
  Result<> query(const std::string& sql, const Json& parameters, const Database::OnRow& on_row = {});

  Connections connections_;
};

}  // namespace blastwall

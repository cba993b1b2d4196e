#pragma once

#include <functional>
#include <thread>

#include "base/json.hpp"
#include "service/caller.hpp"
#include "store/replicas.hpp"

// A run's history, pending changes and held files are on the replica that ran its calls. Another replica
// passes a request for them on through the database, so replicas need no way to reach each other.
namespace blastwall::service {

/// What a caller wants done to a run's files.
struct Errand {
  std::string verb;  ///< diff, commit, rollback, undo, redo, resume, show_proposal or approve.
  Caller caller;
  std::string id;  ///< The run's, or the proposal's.
  std::optional<std::uint64_t> call;
  bool all = false;
  bool force = false;
};

/// Waits for the answer. Nothing if that replica has no server, and so nothing was done.
[[nodiscard]] std::optional<Result<Json>> send_errand(ErrandBox& box, const std::string& replica,
                                                      const Errand& errand);

/// While it lives, does the errands that are sent to this replica, each on a thread.
class ErrandRunner {
 public:
  using Work = std::function<Result<Json>(const Errand&)>;

  ErrandRunner(const std::string& state_dir, std::string replica, Work work);

 private:
  void attend(const std::stop_token& stop);
  void answer(const ErrandBox::Taken& taken);

  ErrandBox box_;
  std::string replica_;
  Work work_;
  std::jthread thread_;
};

}  // namespace blastwall::service

#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "base/error.hpp"
#include "base/fd.hpp"
#include "base/text.hpp"
#include "policy/change_guard.hpp"
#include "policy/layer.hpp"
#include "workspace/transaction/change.hpp"

namespace blastwall {

enum class Method { overlay, snapshot };

struct TransactionPlace {
  std::string state_dir;
  std::string run_id;
  /// Folders: disjoint, absolute and free of links. Only begin_call() needs these and the next two.
  Strings roots;
  /// Paths beneath a root that are never copied, changed or removed: secrets and the state folder.
  Strings left_out;
  /// For a run of one call: once the handle that made the layers is gone, as when its process is killed, the
  /// next transaction to begin drops them.
  bool ends_with_handle = false;
  std::vector<Cover> covers;    ///< A copy has these in place of the files.
  mode_t cover_mode = S_IRUSR;  ///< A commit takes no change to one.
};

/// What a commit or an undo did.
struct Applied {
  std::size_t changes = 0;
  std::vector<Conflict> conflicts;  ///< If there are any, nothing was changed.
  bool nothing_to_undo = false;
  Strings notes;  ///< For the user.
  Strings paths;  ///< Those that a commit has changed.
};

/// A run's pending changes, and the record that undoes its last commit. This is a cheap handle: the state is
/// under STATE/transactions, where processes share it under locks. One thread uses a handle at a time.
class Transaction {
 public:
  explicit Transaction(TransactionPlace place, Progress progress = {});

  /// Makes the layers if there are none, and notes the time. Layers that exist keep their method.
  /// An overlay that `is_still_mounted` may go on showing a file as it was before a person's edit, so every
  /// edit since it was mounted counts as made meanwhile.
  [[nodiscard]] Result<std::vector<Layer>> begin_call(Method method, bool is_still_mounted = false);
  /// Records how the newly changed paths stand in the roots. Best called on the handle that began the call,
  /// which can tell a refreshed git index from a changed one. If it is skipped, the next use catches up.
  [[nodiscard]] Result<> end_call();
  /// That of the pending layers, if there are any.
  [[nodiscard]] std::optional<Method> method() const;
  /// In the order of a walk, with conflicts marked.
  [[nodiscard]] Result<std::vector<Change>> changes();
  /// Where the run's version of a file is: at `path` itself if the run hasn't changed it, and nowhere if it
  /// has left no plain file there.
  [[nodiscard]] Result<std::string> version_of(const std::string& path);

  /// Applies all the changes and drops the layers, or leaves both the roots and the layers as they were.
  /// Nothing may be writing to the layers. What the guard holds back is left out.
  [[nodiscard]] Result<Applied> commit(ChangeGuard* guard = nullptr);
  /// Drops the layers, and keeps the undo record.
  [[nodiscard]] Result<> rollback();
  /// Reverts the run's last commit that changed anything.
  [[nodiscard]] Result<Applied> undo();
  /// Cancels `ends_with_handle`, so that a person can still look at changes that met a conflict or a kill.
  void keep();

  /// For tests: called between each two steps of a commit or an undo.
  void on_each_step(std::function<void()> observer) { on_step_ = std::move(observer); }

 private:
  TransactionPlace place_;
  Progress progress_;
  std::function<void()> on_step_;
  Fd lifeline_;
  ByPath<Fd> git_indexes_;  ///< As they were when the call began.
};

/// Finishes or takes back a commit or an undo whose process died, and returns notes for the user. With
/// nothing to do it costs one system call.
[[nodiscard]] Result<Strings> recover_transactions(const std::string& state_dir);

/// The runs that have layers.
[[nodiscard]] Strings pending_transactions(const std::string& state_dir);

}  // namespace blastwall

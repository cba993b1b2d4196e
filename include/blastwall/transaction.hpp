#pragma once

#include <chrono>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "blastwall/blastwall.hpp"

namespace blastwall {

struct TransactionLimits {
  std::optional<std::chrono::duration<double>> time;  ///< From when the copy is ready.
  std::optional<std::uint64_t> bytes;                 ///< The total size of the files added or modified.
};

/// All-or-nothing changes to a folder, for a tool that runs in the caller's process. The tool works in a
/// copy; unless commit() succeeds, the folder stays as it was. This is no sandbox: nothing keeps the tool in
/// the copy, and nothing interrupts it at a limit. Functions throw Error.
///
///     blastwall::ScopedTransaction transaction{"/src/app"};
///     run_tool(transaction.path());
///     transaction.commit();
class ScopedTransaction {
 public:
  /// Copies the folder into blastwall's state folder, with reflinks where they exist. Secrets that a sandbox
  /// would hide are left out.
  explicit ScopedTransaction(const std::string& folder, TransactionLimits limits = {});
  ScopedTransaction(const ScopedTransaction&) = delete;
  ScopedTransaction& operator=(const ScopedTransaction&) = delete;
  /// Rolls back what is not committed.
  ~ScopedTransaction();

  /// The copy to work in. It is gone after a commit or a rollback.
  [[nodiscard]] const std::string& path() const;
  /// The pending changes, as a unified diff.
  [[nodiscard]] std::string diff() const;
  /// Rolls back and throws if a limit has been passed. A long tool can call it as it goes.
  void check_limits();

  /// Checks the limits and applies the changes. If someone else has changed the same paths, it changes
  /// nothing and the error names them. Returns notes for the user, such as on a git hook that was held back.
  std::vector<std::string> commit();
  void rollback();
  /// Reverts the commit, unless someone has since changed the same paths.
  void undo();

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace blastwall

#pragma once

#include <sys/types.h>

#include <vector>

#include "policy/change_keeper.hpp"
#include "policy/file_version.hpp"
#include "policy/policy.hpp"

namespace blastwall::guard {

/// Git goes on when it can't change a file, and would switch the branch with the files above the workspace
/// left as they were. So this follows the git that holds the index's lock. At its first change up there, the
/// changes that it has made in the workspace are taken back, and it can't write the index.
class SubfolderGit {
 public:
  SubfolderGit(const Policy& policy, ChangeKeeper& keeper);

  /// Whether the workspace is a subfolder of a work tree.
  bool applies() const { return !top_.empty(); }
  /// The change must not be made after a failure. One without an errno is news for the user.
  [[nodiscard]] Result<> before(pid_t thread, const std::string& path);

 private:
  void take_back();

  const Policy& policy_;
  ChangeKeeper& keeper_;
  std::string top_;
  pid_t git_ = 0;
  bool has_failed_ = false;
  std::vector<std::pair<std::string, FileVersion>> earlier_;
  std::size_t bytes_ = 0;
};

}  // namespace blastwall::guard

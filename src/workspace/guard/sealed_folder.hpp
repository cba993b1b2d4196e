#pragma once

#include <string>

#include "base/error.hpp"
#include "base/fd.hpp"
#include "policy/policy.hpp"

// A file doesn't tell who made it. But what appears in a folder that a run's sandbox has read-only was made
// outside, by the user or by the agent's own process, and need not be set aside.
namespace blastwall {

/// Makes the folder if it is missing. From its next call on, the run can't write there. One folder a run.
[[nodiscard]] Result<> seal_folder(const Policy& policy, const std::string& folder);
/// Empty if the run has none, or it is no longer a plain folder.
[[nodiscard]] std::string sealed_folder(const Policy& policy);
void forget_sealed_folder(const Policy& policy);

/// The workspace's folders in which agents keep their settings, to be sealed for a sandbox that lives as long
/// as the agent. Those that are likely to appear are made, and the last holder removes them if they stay
/// empty.
class AgentFolders {
 public:
  explicit AgentFolders(const Policy& policy);
  AgentFolders(const AgentFolders&) = delete;
  AgentFolders& operator=(const AgentFolders&) = delete;
  ~AgentFolders();

  const Strings& paths() const { return paths_; }

 private:
  void hold(const std::string& folder, bool may_make);
  std::string loan_of(const std::string& folder) const;

  std::string state_dir_;
  Strings paths_;
  std::vector<Fd> locks_;  ///< Shared, one for each path.
};

}  // namespace blastwall

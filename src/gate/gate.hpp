#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "gate/finding.hpp"
#include "inspect/call.hpp"
#include "inspect/inspection.hpp"
#include "policy/policy.hpp"
#include "policy/protected_paths.hpp"

namespace blastwall {

/// Where an allowed call will run. Behind the wall, the home folder is a private one.
enum class Venue { elsewhere, behind_wall };

/// Only the gravest are kept.
inline constexpr std::size_t kMaxFindings = 16;

struct Examination {
  std::vector<Finding> findings;     ///< The gravest first. Empty if nothing objects.
  std::optional<Json> rewrite;       ///< The args, with restricted paths moved into the scratch folder.
  std::uint64_t declared_bytes = 0;  ///< The size of the content that a file tool would write.
  std::string
      irreversible;  ///< Why the call can't be undone, or empty. Independent of findings and switches.
  Needs needs;
  Strings written_paths;  ///< Those that its arguments name, with their links left in.
};

/// Reads calls against one policy, which must outlive it. It keeps no count and stores nothing.
/// Code can hide what it does from the gate; the wall is the boundary.
class Gate {
 public:
  explicit Gate(const Policy& policy);

  [[nodiscard]] Examination examine(const Call& call, Venue venue) const;
  /// The effects that `examine` judges. Nothing if the call can't be read.
  [[nodiscard]] std::optional<Inspection> inspect(const Call& call) const;

 private:
  const Policy& policy_;
  std::vector<ProtectedPath> protected_paths_;
  std::vector<ProtectedPath> protected_in_workspace_;
};

/// The ids of all tripwire rules, which a policy may name.
[[nodiscard]] Strings tripwire_rule_ids();

}  // namespace blastwall

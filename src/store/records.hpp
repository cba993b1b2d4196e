#pragma once

#include <array>
#include <chrono>
#include <string>
#include <string_view>

#include "base/json.hpp"
#include "blastwall/proposals.hpp"
#include "blastwall/types.hpp"

namespace blastwall {

inline constexpr std::array<std::string_view, 3> kStatusNames{"running", "completed", "killed_sandbox"};
inline constexpr std::array<std::string_view, 3> kVerdictNames{"allowed", "restricted", "blocked"};

constexpr std::string_view name_of(Status status) { return kStatusNames[static_cast<std::size_t>(status)]; }
constexpr std::string_view name_of(Verdict verdict) {
  return kVerdictNames[static_cast<std::size_t>(verdict)];
}

inline constexpr std::array<std::string_view, 5> kProposalStateNames{"pending", "approved", "denied", "used",
                                                                     "expired"};
constexpr std::string_view name_of(Proposal::State state) {
  return kProposalStateNames[static_cast<std::size_t>(state)];
}

/// A proposal of files that the guard has held, which stands for no call.
inline constexpr const char* kHeldFilesTool = "held_files";
inline constexpr const char* kHeldFilesRule = "path.held";
inline constexpr std::chrono::hours kLifeOfHeldFiles{14 * 24};

inline Json or_null(const std::string& text) { return text.empty() ? Json() : Json(text); }

/// The key that a run's stored policy gains once the run has had a wall.
inline constexpr const char* kAchievedIsolation = "achieved_isolation";

/// The key that counts how often a person has widened it.
inline constexpr const char* kGrantCount = "grants";
inline std::uint64_t grants_in(const Json& policy) {
  const Json& count = member_at(policy, kGrantCount);
  return count.is_number() ? count.get<std::uint64_t>() : 0;
}
/// The violation_type of a grant's row in the audit, which is no violation.
inline constexpr const char* kGrantType = "grant";

/// How often the judge was turned to in a run.
struct JudgeTally {
  std::uint64_t verdicts = 0;
  std::uint64_t failures = 0;  ///< Calls that proceeded without one.
  std::string last_failure;
};

/// A row of run_sandboxes.
struct RunRecord {
  std::string id;
  Status status = Status::running;
  std::string created_at;
  std::string kill_reason;
  Json policy;
  Usage usage;
  JudgeTally judge;       ///< Only in a record that was read from the database.
  std::string active_at;  ///< When it was last used, or empty if that isn't known to be after its start.
};

/// What makes a later call the same as a proposal's.
struct CallKey {
  std::string scope;  ///< A lasting run's id, or else the hash of the policy.
  std::string hash;   ///< Of the call before redaction.
};

/// What came of a person's answer.
struct Ruling {
  Proposal proposal;  ///< As it is now.
  bool was_in_time = false;
  std::vector<std::string> opened_hosts;  ///< For its run, by an approval.
};

/// What a row of sandbox_violations says of one call. The store adds the rest, and redacts all of it.
struct Violation {
  Decision decision;
  std::string tool;
  const Json& args;
  Json metadata = Json::object();
};

}  // namespace blastwall

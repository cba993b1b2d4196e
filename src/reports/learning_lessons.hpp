#pragma once

#include <map>
#include <optional>
#include <string>

#include "base/json.hpp"
#include "gate/recorded_needs.hpp"
#include "policy/policy.hpp"
#include "policy/protected_paths.hpp"

// What the parts of `learn` share.
namespace blastwall {

/// Decides which of the names that an agent chose may stand in a policy.
class Vetting {
 public:
  explicit Vetting(const Policy& policy) : policy_{policy}, protected_{protected_paths(policy)} {}

  /// Keeps any later grant from covering what a tripwire or the proxy objected to.
  void watch(const Need& watched);
  /// For a call whose record doesn't say all that its tripwires objected to.
  void watch_everything() { watches_everything_ = true; }
  /// Why the need is not to be granted, or empty. `others` are those of the same call.
  [[nodiscard]] std::string_view objection_to(const Need& need, const std::vector<Need>& others) const;

 private:
  std::string_view objection_to_host(const std::string& name) const;
  std::string_view objection_to_path(const std::string& path, bool writes) const;
  std::string_view objection_to_link(const Need& need, const std::vector<Need>& others) const;
  bool is_too_wide(std::string_view path) const;
  bool is_protected(const std::string& path) const;

  const Policy& policy_;
  std::vector<ProtectedPath> protected_;
  std::vector<Need> watched_;
  bool watches_everything_ = false;
};

/// What a run's rows teach.
struct Lessons {
  using Counts = std::map<std::string, std::uint64_t>;

  std::map<Need::Kind, Counts> grants;  ///< How often each name was needed.
  Caps caps;                            ///< The run's own, or more.
  Counts left_out;                      ///< What was not learned and why, in words.
  std::uint64_t unlisted = 0;           ///< More of those than the list takes.
};

[[nodiscard]] std::string learned_toml(const Policy& policy, const Lessons& lessons);

}  // namespace blastwall

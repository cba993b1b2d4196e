#pragma once

#include <string>

#include "base/error.hpp"
#include "base/fd.hpp"
#include "policy/policy.hpp"

namespace blastwall::native {

/// The socket in the state folder at which a run's calls find its steward.
class MeetingPlace {
 public:
  explicit MeetingPlace(const Policy& policy) : path_{concat(policy.state_dir, "/live/", policy.run_id)} {}

  /// A connection that the steward has greeted, or none. A steward that is leaving greets nobody.
  [[nodiscard]] Fd connect() const;
  /// Held while a steward comes or goes.
  [[nodiscard]] Result<Fd> lock() const;
  [[nodiscard]] Result<Fd> listen(const Fd& lock) const;
  [[nodiscard]] bool has_socket() const;
  /// Doesn't wait for a greeting, so it may be asked with the lock held.
  [[nodiscard]] bool is_attended() const { return static_cast<bool>(knock()); }
  void remove() const;

 private:
  Fd knock() const;

  std::string path_;
};

}  // namespace blastwall::native

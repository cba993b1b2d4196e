#pragma once

#include "engine/consent.hpp"
#include "engine/run.hpp"

namespace blastwall::engine {

struct Handling {
  Venue venue = Venue::elsewhere;
  bool door_asks = false;  ///< The door can put a question to a person, so no proposal is made.
  /// What will run, if the call doesn't say all of that. The judge and a person see it too.
  Strings argv;
  std::uint64_t call = 0;  ///< Its number in the log, if it has been decided before.
  bool is_served = false;  ///< One of the run's servers will carry it out, on the run's time.
  bool goes_on = false;    ///< It continues a call that has proceeded, so nobody is asked about it again.
};

struct Admission {
  Decision decision;
  bool awaits_consent = false;  ///< It is counted, and may proceed if the person whom the door asks agrees.
  std::uint64_t call = 0;       ///< Its number in the run's log, or 0 if it has none.
  Strings written_paths;        ///< Those that a file tool names.
  bool was_approved = false;    ///< It has used up a person's approval.
  Consent asked;                ///< What else a yes at the door's prompt allows.
  Strings wanted_hosts;         ///< It was refused for their sake.
};

/// The one way in which a call is decided: gate, judge, caps, audit, kill and log. A failure in place of a
/// call is denied with that cause.
[[nodiscard]] Admission decide(Run& run, const Result<Call>& call, const Handling& handling = {});
[[nodiscard]] Admission decide(Run& run, const Call& call, const Handling& handling = {});

}  // namespace blastwall::engine

#pragma once

#include "engine/run.hpp"
#include "hints/commands.hpp"

// How a person widens a live run. A door must make sure that it is a person who asks, not the agent.
namespace blastwall::engine {

/// Fails inside a sandbox, with the remedy. The wall is what keeps a sandbox from the runs.
[[nodiscard]] Result<> check_is_outside(std::string_view command);

/// With absolute paths, one spelling for each host, and the kinds of calls among the hosts as settings.
[[nodiscard]] Result<Options> read_grant(Options grant);

struct Granted {
  bool is_new = false;  ///< The run didn't have all of it already.
  Strings notes;        ///< What doesn't hold at once, or ends background processes.
};
[[nodiscard]] Result<Granted> allow(Run& run, const Options& grant);
/// The grant as it is shown and audited.
[[nodiscard]] std::string text_of_grant(const Options& grant);

/// The lasting runs that are live in the nearest workspace at or above this resolved path. If some have had a
/// call within the hour, it leaves out the others.
[[nodiscard]] Result<Strings> live_runs_at(const std::string& folder);

/// The hosts that aren't allowed, and for whose sake the call waits for a person.
[[nodiscard]] Strings hosts_asked_for(const Run& run, const Call& call, Venue venue);
[[nodiscard]] Strings hosts_asked_for(const Run& run, const Call& call, const std::vector<Finding>& findings);
/// Those for whose sake the gate refuses it with this finding.
[[nodiscard]] Strings hosts_refused_in(const Run& run, const Call& call, Finding finding);
/// Those that an approval of the proposal opens.
[[nodiscard]] Strings hosts_asked_for(const Proposal& proposal);
/// Opens them for the lasting run of a proposal that has just been approved, and returns them.
[[nodiscard]] Result<Strings> open_approved_hosts(const Proposal& proposal);

/// The id that a command for this run must name: none unless it lasts and is live.
[[nodiscard]] std::string id_to_name(const Run& run);

}  // namespace blastwall::engine

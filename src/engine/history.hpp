#pragma once

#include "base/json.hpp"
#include "engine/run.hpp"
#include "workspace/history/history.hpp"
#include "workspace/history/recorder.hpp"

// A run's history: what its calls have changed, and taking that back.
namespace blastwall::engine {

/// The policy must outlive them.
[[nodiscard]] history::Recorders recorders_for(const Policy& policy);

/// For a door whose agent writes files by itself: before a call that may proceed, and once the agent says
/// that it has ended. A launched agent needs neither, because its sandbox has a file broker.
[[nodiscard]] Result<> before_agents_call(const Run& run, const Strings& written_paths, std::uint64_t number);
void after_agents_call(const Run& run, const Call& call, Json input);
/// Puts their changes on record, and into the log.
void settle_killed_calls(const Run& run);
/// Has a launched agent's own sandbox record its changes so far, before a command may change the same files.
void record_agents_changes(const Run& run);
/// Before a call goes to one of the run's servers. Returns notes for the user.
[[nodiscard]] Strings before_served_call(const Run& run, std::uint64_t number);

/// The run that made the last change, or the last undo, that stands in the nearest workspace at or above this
/// resolved path. Empty if there is none.
[[nodiscard]] Result<std::string> last_run_at(std::string_view folder, history::SpanName::Kind kind);

[[nodiscard]] Result<std::vector<Change>> changes_of(const Run& run, std::optional<std::uint64_t> call,
                                                     const Progress& progress);
// These end the run's background processes if they still have one of the files open.
[[nodiscard]] Result<history::Reverted> undo_calls(Run& run, const history::Choice& choice,
                                                   history::Manner manner);
[[nodiscard]] Result<history::Reverted> redo_calls(Run& run, history::Manner manner);

}  // namespace blastwall::engine

#pragma once

#include "base/json.hpp"
#include "workspace/history/catalog.hpp"

// An agent's own file tools write without a broker. One process keeps their targets before they run, and
// another records how they were left.
namespace blastwall::history {

/// Before a tool that may write these absolute paths. Those outside `roots` are skipped.
[[nodiscard]] Result<> before_tool(const Setup& setup, const Strings& roots, std::uint64_t call,
                                   const Strings& paths);
/// The agent says that the tool has ended. A change that its arguments don't explain may be a person's.
void after_tool(const Setup& setup, const Strings& paths, const Json& args);
/// Notes on the paths that have changed while the run's tools were awaited, with no word that those ran. For
/// a call that `has_run`, the changes become the tool's instead.
[[nodiscard]] Strings unconfirmed_changes(const Setup& setup,
                                          const std::function<bool(std::uint64_t call)>& has_run);
/// Empty if no tool is awaited.
[[nodiscard]] std::string last_awaited_run(const Catalog& catalog);
/// Leaves out the spans whose tool has yet to end.
void drop_awaited(const Catalog& catalog, std::vector<SpanName>& spans);
/// It has an empty file for each span that awaits its tool.
[[nodiscard]] std::string marks_of(std::string_view catalog);

/// Completes those spans whose writer was killed.
void settle_abandoned(const Setup& setup, const std::vector<SpanName>& spans);

}  // namespace blastwall::history

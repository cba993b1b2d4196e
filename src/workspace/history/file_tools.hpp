#pragma once

#include "workspace/history/catalog.hpp"

// An agent's own file tools write without a broker. One process keeps their targets before they run, and
// another records how they were left.
namespace blastwall::history {

/// Before a tool that may write these absolute paths. Those outside `roots` are skipped.
[[nodiscard]] Result<> before_tool(const Setup& setup, const Strings& roots, std::uint64_t call,
                                   const Strings& paths);
/// The agent says that the tool has ended.
void after_tool(const Setup& setup, const Strings& paths);
/// For an agent that doesn't say so: a tool whose targets have changed has ended. With no run in `setup`, it
/// looks at every run's.
void notice_ended_tools(const Setup& setup);
/// Leaves out the spans whose tool has yet to end.
void drop_awaited(const Catalog& catalog, std::vector<SpanName>& spans);
/// It has an empty file for each span that awaits its tool, and for each run whose agent says when tools end.
[[nodiscard]] std::string marks_of(std::string_view catalog);

/// Completes those spans whose writer was killed.
void settle_abandoned(const Setup& setup, const std::vector<SpanName>& spans);

}  // namespace blastwall::history

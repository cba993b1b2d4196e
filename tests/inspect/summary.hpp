#pragma once

#include <string>
#include <string_view>

#include "base/text.hpp"
#include "inspect/inspection.hpp"

namespace blastwall::test {

/// A call as seen from /ws, by a user whose home is /home/me.
Result<Inspection> inspected(const std::string& tool, const Json& args);
/// `command` is a script or an argv.
Result<Effects> effects_of_shell(const Json& command);

/// An effect in a few words, with `?` for an unknown part: "runs rm -r x", "remove -r /ws/x", "DROP TABLE t".
std::string summarize(const Effect& effect);
Strings summarize(const Result<Effects>& effects);
/// One line of everything but the programs run, without repeats.
std::string without_programs(const Strings& summaries);

}  // namespace blastwall::test

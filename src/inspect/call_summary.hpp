#pragma once

#include <map>
#include <string>

#include "inspect/call.hpp"

// A call in short, for a person to read later. Secrets must be taken out between the two steps.
namespace blastwall {

/// The args with a size in place of each file's content, and without what lies past their first 16 KiB.
/// `declared` is as for `identify_tool`.
[[nodiscard]] Json abridged_args(const Call& call, const std::map<std::string, std::string>& declared);
/// The command or code, if the args have no more to say than that, or else all of them as JSON.
[[nodiscard]] std::string summary_of_args(const Json& args);

}  // namespace blastwall

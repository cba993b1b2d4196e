#pragma once

#include "base/error.hpp"
#include "base/json.hpp"
#include "inspect/effects.hpp"

namespace blastwall {

/// An argument that holds a command.
struct CommandArgument {
  const Json& value;      ///< A script, or an argv.
  const Json* arguments;  ///< A list of further arguments that stands beside it, if any.
  bool may_be_list;       ///< An array may also be a list of scripts.
  bool may_be_prose;      ///< The tool is not known to be a shell, so text that doesn't parse is no error.
};

[[nodiscard]] Result<Effects> inspect_command(const CommandArgument& command,
                                              const Surroundings& surroundings);

}  // namespace blastwall

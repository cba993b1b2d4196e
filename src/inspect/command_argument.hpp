#pragma once

#include <string>

#include "base/error.hpp"
#include "base/json.hpp"
#include "inspect/code_reader.hpp"

namespace blastwall {

/// An argument that holds a command.
struct CommandArgument {
  const Json& value;      ///< A script, or an argv.
  const Json* arguments;  ///< A list of further arguments that stands beside it, if any.
  bool may_be_list;       ///< An array may also be a list of scripts.
  bool may_be_prose;      ///< The tool is not known to be a shell, so text that doesn't parse is no error.
  std::string cwd;
};

[[nodiscard]] Result<> read_command(const CommandArgument& command, CodeReader& reader);

}  // namespace blastwall

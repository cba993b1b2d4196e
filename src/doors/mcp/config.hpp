#pragma once

#include <map>
#include <string>
#include <vector>

#include "base/error.hpp"
#include "base/text.hpp"

namespace blastwall::mcp {

/// A server, as the user has named it. It has a command or a URL.
struct ServerSpec {
  std::string name;   ///< Its name space. Empty for the one server of a command line.
  std::string label;  ///< For people, without secrets.
  Strings argv;
  std::string cwd;
  std::map<std::string, std::string> environment;
  std::string url;
  std::map<std::string, std::string> headers;
  std::string config;  ///< The absolute path of the file that names it, if one does.
  std::string fault;   ///< Why its entry can't be used. It is then never started.

  /// What its pins are filed under.
  [[nodiscard]] std::string identity() const;
};

[[nodiscard]] ServerSpec local_server(Strings argv);
[[nodiscard]] Result<ServerSpec> remote_server(std::string url);
/// No name holds `__` or ends with `_`, so `NAME__` is the start of one server's tools only. An entry with a
/// fault keeps its place, so that the others' tools keep their names. It fails if no entry can be used.
[[nodiscard]] Result<std::vector<ServerSpec>> read_config(const std::string& path);

}  // namespace blastwall::mcp

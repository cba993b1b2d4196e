#pragma once

#include <string_view>

namespace blastwall {

/// What an argument holds, judging by its name.
enum class Role {
  data,
  command,
  working_folder,
  path,
  likely_path,    ///< `source`, `target`: a path for a file tool, or if it has a slash in it.
  possible_path,  ///< `to`, `output`: a path only if it starts as one.
  url,
  content,
  patch,
  service,
  action,
};

/// These take a name in snake case.
[[nodiscard]] Role role_of(std::string_view name);
[[nodiscard]] bool names_a_source(std::string_view name);
[[nodiscard]] bool names_a_destination(std::string_view name);

}  // namespace blastwall

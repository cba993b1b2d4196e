#pragma once

#include "base/json.hpp"

namespace blastwall::history {

/// A file's text when a tool was announced, and when it had ended.
struct Texts {
  std::string before;
  std::string after;
};

/// Whether the files have changed by more than the tool's arguments say, as when a person edits one while the
/// agent asks for permission. False if the arguments don't tell.
[[nodiscard]] bool goes_beyond_edit(const Json& args, const std::vector<Texts>& files);

}  // namespace blastwall::history

#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "base/error.hpp"
#include "inspect/call.hpp"
#include "inspect/effects.hpp"
#include "inspect/tool_kinds.hpp"

namespace blastwall {

/// Where a structured call spells the path of a Touches, so that another can be put in its place.
struct Spelling {
  std::size_t effect = 0;  ///< The index of the Touches.
  std::size_t offset = 0;  ///< Within the string that its `argument` points to.
  std::size_t length = 0;
  bool is_url = false;
};

/// A piece of code that was read.
struct Source {
  Language language = Language::shell;
  std::string text;
  std::optional<Place> within;  ///< Where it stands in its parent.
};

struct Inspection {
  Effects effects;
  std::vector<Spelling> spellings;          ///< In the order of the text.
  std::uint64_t declared_bytes = 0;         ///< The size of the content that a file tool would write.
  std::vector<Source> sources;              ///< The first is the call's own command or code, if it has one.
  std::optional<std::string> syntax_error;  ///< Why a code tool's own code doesn't parse.
  bool is_code_tool = false;                ///< Effects in source 0 are then the tool's own code.
};

[[nodiscard]] Tool tool_of(const Call& call, const std::map<std::string, std::string>& declared_kinds);

/// What a call could do. Fails if a shell tool has no command that parses, or past a limit in
/// base/limits.hpp.
[[nodiscard]] Result<Inspection> inspect_call(const Call& call, const Tool& tool,
                                              const Surroundings& surroundings);

}  // namespace blastwall

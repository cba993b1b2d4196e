#pragma once

#include <functional>
#include <span>
#include <string>
#include <string_view>

#include "base/error.hpp"
#include "workspace/transaction/change.hpp"

namespace blastwall {

/// Takes the next piece of output. A failure ends the output.
using Sink = std::function<Result<>(std::string_view text)>;

struct DiffStyle {
  std::string workspace;      ///< Paths are shown relative to it.
  bool for_terminal = false;  ///< Escapes control characters, and only names binary files.
  bool colour = false;
  bool shows_git_data = false;
};

/// A unified diff in git's format. What that can't express comes first, in lines that start with `#`.
[[nodiscard]] Result<> write_diff(std::span<const Change> changes, const DiffStyle& style, const Sink& sink);
/// A line for each file, and the totals.
[[nodiscard]] Result<> write_diff_stat(std::span<const Change> changes, const DiffStyle& style,
                                       const Sink& sink);
/// One JSON object a line for each change, git's own data included.
[[nodiscard]] Result<> write_diff_json(std::span<const Change> changes, const DiffStyle& style,
                                       const Sink& sink);

}  // namespace blastwall

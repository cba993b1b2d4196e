#pragma once

#include <optional>
#include <string>

#include "gate/command.hpp"

namespace blastwall {

/// A cloud API's operation in one spelling, whether it comes from the `aws` program, an SDK or a tool.
struct Operation {
  std::string service;  ///< In snake case, which drops digits: `s3` is `s`.
  std::string action;   ///< In snake case.

  explicit Operation(const Invokes& invokes);

  [[nodiscard]] bool only_reads() const;
};

/// What an `aws` command would call. Nothing for another program, a dry run or a help page.
[[nodiscard]] std::optional<Invokes> aws_call_of(const Command& command);

}  // namespace blastwall

#pragma once

#include <CLI/CLI.hpp>

#include "doors/cli/arguments.hpp"

namespace blastwall::cli {

/// The parser's group for the options that make a policy.
constexpr const char* kPolicyGroup = "Policy options";

/// What `blastwall --help` prints: the commands by task, the everyday ones first.
[[nodiscard]] std::string overview(std::span<const Command> commands);

/// What `blastwall COMMAND --help` prints. packaging/manual/help_text.py reads both texts.
[[nodiscard]] std::string help_for(const Command& command, CLI::App& app);

}  // namespace blastwall::cli

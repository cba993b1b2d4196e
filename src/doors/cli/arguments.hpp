#pragma once

#include <optional>
#include <span>
#include <string>

#include "base/error.hpp"
#include "base/text.hpp"
#include "blastwall/types.hpp"

namespace blastwall::cli {

/// The command line of one command.
struct Arguments {
  Options options;
  std::optional<std::string> run;
  std::optional<std::string> shell_command;
  std::optional<std::string> language;
  std::optional<std::string> head;
  std::optional<int> result_fd;
  std::optional<std::uint64_t> call;
  Strings program;
  std::string chunk_type;
  std::string chunk_source;
  std::string offset;
  std::string since;
  std::string older_than;
  std::string operand;
  std::map<std::string, std::string> mcp;    ///< The options of the `mcp` commands, by flag.
  std::map<std::string, std::string> image;  ///< Those of `image build`.
  std::map<std::string, Strings> service;    ///< Those of `serve`, `ui` and `token create`.
  bool json = false;
  bool csv = false;
  bool otlp = false;
  bool waiting = false;
  bool no_browser = false;
  bool stat = false;
  bool all = false;
  bool follow = false;
  bool force = false;
  bool save = false;
  bool yes = false;
  bool project = false;
  bool dry_run = false;
  bool pending_changes = false;
  bool abandoned_runs = false;
  Strings policy_words;  ///< The policy options again, with absolute paths. Only with kSettingsFile.
  std::string help;      ///< If it was asked for, nothing else is done.
};

/// What a command takes, as bits.
enum Takes : std::uint64_t {
  kPolicy = 1U << 0U,
  kRun = 1U << 1U,
  kJson = 1U << 2U,
  kProgram = 1U << 3U,
  kFile = 1U << 4U,
  kId = 1U << 5U,
  kWorkspace = 1U << 6U,
  kStat = 1U << 7U,
  kChunk = 1U << 8U,
  kOffset = 1U << 9U,
  kAll = 1U << 10U,
  kResult = 1U << 11U,
  kCall = 1U << 12U,
  kSelection = 1U << 13U,
  kCsv = 1U << 14U,
  kHead = 1U << 15U,
  kAgent = 1U << 16U,
  kSettingsFile = 1U << 17U,
  kRuntime = 1U << 18U,
  kRecipe = 1U << 19U,
  kServers = 1U << 20U,
  kHeld = 1U << 21U,
  kLastRun = 1U << 22U,
  kForce = 1U << 23U,
  kAllowed = 1U << 24U,
  kYes = 1U << 25U,
  kPrune = 1U << 26U,
  kRetention = 1U << 27U,
  kService = 1U << 28U,
  kGrant = 1U << 29U,
  kLog = 1U << 30U,
  kAgentsArguments = 1U << 31U,  ///< The command's name is its operand.
  kUi = 1ULL << 32U,
  kWaiting = 1ULL << 33U,
};

struct Command {
  std::string_view name;  ///< One word or two.
  std::string_view summary;
  std::uint64_t takes;
  Result<int> (*run)(const Arguments&);
  std::string_view more_help;
  int error_status = 2;
};

[[nodiscard]] Result<Arguments> parse_arguments(const Command& command, std::span<const std::string> words);

}  // namespace blastwall::cli

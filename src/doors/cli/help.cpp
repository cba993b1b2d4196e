#include "doors/cli/help.hpp"

#include <algorithm>
#include <array>

#include "doors/cli/output.hpp"

namespace blastwall::cli {
namespace {

struct HelpTopic {
  std::string_view title;
  std::string_view commands;
};
constexpr auto kHelpTopics = std::to_array<HelpTopic>({
    {"Start an agent", "init,claude,codex,gemini,opencode,install,uninstall,doctor"},
    {"Review and undo", "log,diff,undo,redo,ui"},
    {"Allow more", "allow,proposal list,proposal approve,proposal deny,trust,policy show"},
    {"Run or judge one call", "exec,explain,check"},
    {"Runs and transactions", "run list,run show,run resume,run kill,run start,run end,commit,rollback"},
    {"Audit and clean up", "audit,audit verify,report,learn,prune,retention"},
    {"Servers", "mcp,mcp approve,serve,token create,token list,token revoke"},
});

constexpr auto kCommonOptions =
    std::to_array<std::string_view>({"--save", "--allow-host", "--read", "--write", "--env", "--secret",
                                     "--publish", "--hide", "--ssh-agent", "--sign", "--workspace"});
constexpr auto kRareOptions = std::to_array<std::string_view>({"--json", "--result-fd", "--help"});

class CommonFirst final : public CLI::Formatter {
  using Listed = std::vector<const CLI::Option*>;

  std::string make_option_opts(const CLI::Option* option) const override {
    return option->get_type_size() == 0 || option->get_positional() ? "" : " " + option->get_type_name();
  }

  std::string make_group(std::string group, bool is_positional, Listed options) const override {
    Listed common;
    Listed others;
    const auto move_to = [&](Listed& list, std::span<const std::string_view> names) {
      for (const std::string_view name : names) {
        const auto found = std::ranges::find(options, name, [](auto* option) { return option->get_name(); });
        if (found == options.end()) continue;
        list.push_back(*found);
        options.erase(found);
      }
    };
    move_to(common, kCommonOptions);
    move_to(others, kRareOptions);
    others.insert(others.begin(), options.begin(), options.end());
    if (group == kPolicyGroup) {
      return Formatter::make_group("Common policy options", false, common) +
             Formatter::make_group("More policy options", false, others);
    }
    common.insert(common.end(), others.begin(), others.end());
    return Formatter::make_group(group, is_positional, common);
  }
};

}  // namespace

std::string overview(std::span<const Command> commands) {
  std::string text =
      "blastwall judges an AI agent's tool calls, and runs them in a sandbox.\n\n"
      "Usage: blastwall COMMAND [OPTIONS]\n";
  const auto list = [&](const Command& command) {
    text += concat("  ", padded(command.name, 20), command.summary, "\n");
  };
  std::vector<Command> left{commands.begin(), commands.end()};
  for (const HelpTopic& topic : kHelpTopics) {
    text += concat("\n", topic.title, ":\n");
    for (const std::string_view name : split(topic.commands, ',')) {
      const auto found = std::ranges::find(left, name, &Command::name);
      if (found == left.end()) continue;
      list(*found);
      left.erase(found);
    }
  }
  text += "\nOther commands:\n";
  std::ranges::for_each(left, list);
  return text + "\n`blastwall COMMAND --help` says more. Try: blastwall exec -c 'make test'\n";
}

std::string help_for(const Command& command, CLI::App& app) {
  app.formatter(std::make_shared<CommonFirst>());
  std::string help = app.help();
  if ((command.takes & kProgram) != 0) {
    constexpr std::string_view kOperand = "[FILE]";
    help.replace(help.find(kOperand), kOperand.size(),
                 concat("(-c SHELL | --lang LANGUAGE FILE | -- PROGRAM [ARG...]",
                        (command.takes & kFile) != 0 ? " | [FILE])" : ")"));
  }
  return concat(trim(help), "\n\n", command.more_help);
}

}  // namespace blastwall::cli

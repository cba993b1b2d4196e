#include <csignal>

#include "doors/agents/hook.hpp"
#include "doors/agents/installation.hpp"
#include "doors/agents/walled_command.hpp"
#include "doors/cli/commands.hpp"
#include "doors/cli/output.hpp"
#include "engine/execute.hpp"
#include "policy/grants.hpp"

namespace blastwall::cli {
namespace {

int walled_command(const std::string& command, const std::string& conversation) {
  const Result<Outcome> outcome = agents::run_walled(command, conversation);
  if (!outcome) {
    say(outcome.error().message);
    return engine::kOwnFailureStatus;
  }
  if (outcome->decision.enforced)
    report(outcome->decision, outcome->kind == Outcome::Kind::denied ? "denied" : "stopped");
  for (const std::string& note : outcome->notes) say(note);
  if (outcome->was_interrupted) raise(SIGINT);
  return outcome->exit_code;
}

agents::Reach reach_of(const Arguments& arguments) {
  return arguments.project ? agents::Reach::project : agents::Reach::user;
}

using OptionWords = std::pair<std::string, Strings>;

/// Each flag with its value, if it has one.
std::vector<OptionWords> options_in(const Strings& words) {
  std::vector<OptionWords> options;
  for (const std::string& word : words) {
    if (options.empty() || word.starts_with("--")) {
      const std::size_t equals = word.find('=');
      options.emplace_back(word.substr(0, equals),
                           equals == kNowhere ? Strings{} : Strings{word.substr(equals + 1)});
    } else {
      options.back().second.push_back(word);
    }
  }
  return options;
}

/// Lists add up, and any other option takes the later value. Shadow mode stays only if it is asked for again.
Strings added_up(const Strings& earlier, const Strings& later) {
  std::vector<OptionWords> options = options_in(earlier);
  std::erase(options, OptionWords{"--shadow", {}});
  for (const OptionWords& option : options_in(later)) {
    if (contains(options, option)) continue;
    if (option.first != "--hide" && std::ranges::count(kGrantLists, option.first, &GrantList::flag) == 0)
      std::erase_if(options, [&](const OptionWords& other) { return other.first == option.first; });
    options.push_back(option);
  }
  Strings words;
  for (const auto& [flag, values] : options) {
    words.push_back(flag);
    words.insert(words.end(), values.begin(), values.end());
  }
  return words;
}

Result<int> finish(const agents::Agent& agent, const agents::Settings& settings, const Arguments& arguments,
                   std::string_view done, std::string_view needless) {
  const std::string path = agents::Settings::path_of(agent, reach_of(arguments));
  if (arguments.dry_run) {
    say(concat(path, settings.has_changed() ? " would become:" : " would stay as it is:"));
    BW_CHECK(print(settings.content().text()));
    return 0;
  }
  if (settings.has_changed()) BW_CHECK(settings.save());
  BW_CHECK(print(concat(settings.has_changed() ? done : needless, " ", printable(path), ".\n")));
  return 0;
}

}  // namespace

Result<int> hook_command(const Arguments& arguments) {
  BW_TRY(const agents::Agent* agent, agents::agent_named(arguments.operand));
  return agents::answer_event(*agent, [&] { return arguments.options; });
}

Result<int> install_command(const Arguments& arguments) {
  BW_TRY(const agents::Agent* agent, agents::agent_named(arguments.operand));
  BW_TRY(agents::Settings settings, agents::Settings::load(*agent, reach_of(arguments)));
  const Strings words = added_up(settings.options(), arguments.policy_words);
  BW_TRY(const Arguments all, parse_arguments({.name = "install", .takes = kPolicy}, words));
  // A mistake in the options would block every call. The current folder need not be a workspace.
  Options trial = all.options;
  if (trial.workspace.empty() && !arguments.project) trial.workspace = "/usr";
  if (const auto run =
          words.empty() ? nullptr : engine::Run::unrecorded(trial, {{.hook_program = agents::own_program()}});
      !run) {
    return fail(run.error().message +
                (words == arguments.policy_words
                     ? ""
                     : ". An earlier `install` gave some of the options; `uninstall` forgets those"));
  }
  BW_CHECK(settings.install(words));
  BW_CHECK(finish(*agent, settings, arguments, "Added the hook to", "The hook is already in"));
  if (!arguments.dry_run) BW_CHECK(print(agent->settings.next_step));
  return 0;
}

Result<int> uninstall_command(const Arguments& arguments) {
  BW_TRY(const agents::Agent* agent, agents::agent_named(arguments.operand));
  BW_TRY(agents::Settings settings, agents::Settings::load(*agent, reach_of(arguments)));
  settings.uninstall();
  return finish(*agent, settings, arguments, "Removed the hook from", "There is no hook in");
}

std::optional<int> answer_agent(const Command& hook, std::span<const std::string> words) {
  if (words.size() == 3 && words[0] == "walled") return walled_command(words[1], words[2]);
  if (words.size() < 2 || !is_one_of(words[0], {"hook", "hook-end"}) || contains(words, "--help") ||
      contains(words, "-h"))
    return std::nullopt;
  const auto agent = agents::agent_named(words[1]);
  if (!agent) return std::nullopt;
  return agents::answer_event(**agent, [&] {
    return parse_arguments(hook, words.subspan(1)).map([](const Arguments& given) { return given.options; });
  });
}

}  // namespace blastwall::cli

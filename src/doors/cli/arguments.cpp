#include "doors/cli/arguments.hpp"

#include <CLI/CLI.hpp>
#include <filesystem>

#include "base/hash.hpp"
#include "doors/agents/agents.hpp"
#include "doors/cli/help.hpp"
#include "policy/grants.hpp"

namespace blastwall::cli {
namespace {

struct TextOption {
  const char* flag;
  const char* value;
  const char* help;
  std::string Options::* member;
};
constexpr auto kTextOptions = std::to_array<TextOption>({
    {"--tier", "TIER", "coding (default), student, intern, supervised or autonomous", &Options::tier},
    {"--workspace", "DIR", "The folder to work in (default: the current one)", &Options::workspace},
    {"--policy", "FILE", "A TOML policy (default: the workspace's trusted blastwall.toml)",
     &Options::policy_file},
    {"--tenant", "ID", "Recorded on every audit row; selects [tenants.ID]", &Options::tenant},
    {"--agent", "ID", "Recorded on every audit row", &Options::agent},
});

struct ListOption {
  const char* flag;
  const char* value;
  const char* help;
  Strings Options::* member;
};
constexpr auto kListOptions = std::to_array<ListOption>({
    {"--read", "PATH", "Grant reading one more path", &Options::read},
    {"--write", "PATH", "Grant writing one more path", &Options::write},
    {"--hide", "PATH", "Keep a path from every tool and program", &Options::hide},
    {"--env", "NAME", "Pass one more variable", &Options::env},
    {"--allow-host", "HOST[:PORT]",
     "Allow this host; *.name matches subdomains; localhost:PORT forwards that port", &Options::allow_hosts},
    {"--allow-url", "'METHOD[,METHOD] URL'",
     "Allow only these requests to a host; * matches the rest of a path", &Options::allow_urls},
    {"--resolve", "HOST=ADDRESS", "Pin a name to an address, a private one too", &Options::resolve},
    {"--secret", "NAME=HOST[:PORT]", "The sandbox sees a placeholder; only that host gets the value",
     &Options::secrets},
    {"--publish", "[HOST_PORT:]PORT", "Offer a port of the sandbox on the host's loopback",
     &Options::publish},
    {"--device", "PATH", "Pass a device, such as /dev/dri; gpu means all of the host's GPUs",
     &Options::devices},
});

struct SwitchOption {
  const char* flag;
  const char* setting;
  const char* value;
  const char* help;
};
constexpr auto kSwitchOptions = std::to_array<SwitchOption>({
    {"--transaction", "transaction", "true", "Changes to the workspace wait for a commit"},
    {"--sign", "sign", "true", "Git can sign commits and tags with your key, which stays outside"},
    {"--ssh-agent", "ssh_agent", "true", "SSH can log in to allowed hosts through your agent"},
    {"--vm-per-call", "vm_per_call", "true", "Each call of a run boots a microVM of its own"},
    {"--shadow", "force_enforce", "false",
     "The gate and the proxy audit and stop nothing; the other walls stay up"},
    {"--llm", "llm", "true", "The program is the agent itself, and may reach the models' APIs"},
});

struct SettingOption {
  const char* flag;
  const char* value;
  const char* help;
};
constexpr auto kSettingOptions = std::to_array<SettingOption>({
    {"--max-tool-calls", "N", "Calls in the run"},
    {"--max-exec-seconds", "SECONDS", "Running time of all its programs"},
    {"--max-bytes-written", "SIZE", "Bytes written in the run; takes K, M and G"},
    {"--max-cost-usd", "USD", "What its calls and its models' tokens may cost"},
    {"--max-memory", "SIZE", "Memory of the sandbox, which a run's calls share"},
    {"--max-processes", "N", "Processes and threads in the sandbox"},
    {"--max-idle-seconds", "SECONDS", "Without a call, before a run's background processes and /tmp go"},
    {"--isolation", "LEVEL", "auto (default); full demands namespaces; landlock does without"},
    {"--runtime", "NAME[,NAME]",
     "One of" BLASTWALL_EACH_RUNTIME(BLASTWALL_AS_WORD) " (default: the first); a list names fallbacks"},
    {"--image", "IMAGE", "The image or template, for a runtime other than native"},
});

/// An empty value, as from an unset shell variable, must not quietly mean the default.
CLI::Option* add_text(CLI::App& app, const char* flag, const char* value, const char* help,
                      const std::function<void(const std::string&)>& take) {
  const auto take_all = [=](const CLI::results_t& texts) {
    for (const std::string& text : texts) {
      if (text.empty()) throw CLI::ValidationError(flag, "the value is empty");
      take(text);
    }
    return true;
  };
  return app.add_option(flag, take_all, help)
      ->type_name(value)
      ->multi_option_policy(CLI::MultiOptionPolicy::TakeAll);
}

void add_operand(CLI::App& app, const char* name, const char* help, Arguments& arguments) {
  add_text(app, name, "", help, [&](const std::string& text) {
    arguments.operand = text;
  })->multi_option_policy(CLI::MultiOptionPolicy::Throw);
}

void add_setting(CLI::App& app, const SettingOption& option, Options& options) {
  add_text(app, option.flag, option.value, option.help, [&](const std::string& text) {
    std::string name = std::string{option.flag}.substr(2);
    std::ranges::replace(name, '-', '_');
    options.settings[name] = text;
  })->group(kPolicyGroup);
}

void add_policy_options(CLI::App& app, Options& options) {
  for (const TextOption& option : kTextOptions) {
    add_text(app, option.flag, option.value, option.help, [&](const std::string& text) {
      options.*option.member = text;
    })->group(kPolicyGroup);
  }
  for (const ListOption& option : kListOptions) {
    add_text(app, option.flag, option.value, option.help, [&](const std::string& text) {
      (options.*option.member).push_back(text);
    })->group(kPolicyGroup);
  }
  for (const SettingOption& option : kSettingOptions) add_setting(app, option, options);
  for (const SwitchOption& option : kSwitchOptions) {
    app.add_flag_callback(
           option.flag, [&] { options.settings[option.setting] = option.value; }, option.help)
        ->group(kPolicyGroup);
  }
}

constexpr auto kServerOptions = std::to_array<SettingOption>({
    {"--config", "FILE", "The servers of an mcpServers file"},
    {"--url", "URL", "One remote server"},
    {"--listen", "[HOST:]PORT", "Serve Streamable HTTP, not standard input and output"},
    {"--timeout", "SECONDS", "How long a server may be silent (default: 300 in a tool call, else 25)"},
});

void add_mcp_options(const Command& command, CLI::App& app, Arguments& arguments) {
  const auto add = [&](const SettingOption& option) {
    add_text(app, option.flag, option.value, option.help,
             [&arguments, flag = option.flag](const std::string& text) { arguments.mcp[flag] = text; });
  };
  if ((command.takes & kServers) != 0) std::ranges::for_each(kServerOptions, add);
  if ((command.takes & kHeld) == 0) return;
  add({"--tool", "NAME", "Only this tool"});
  app.add_flag_callback("--all", [&] { arguments.all = true; }, "Those of every workspace");
  app.add_flag_callback(
      "--dry-run", [&] { arguments.mcp["--dry-run"] = "true"; }, "Show, and approve nothing");
}

constexpr auto kRecipeOptions = std::to_array<SettingOption>({
    {"--name", "NAME", "What --image will call it (default: after SOURCE); an absolute path keeps it there"},
    {"--kernel", "FILE", "A vmlinux, vmlinuz or Image (default: the newest in /boot)"},
    {"--modules", "DIR", "That kernel's modules (default: its lib/modules)"},
});

void add_recipe_options(CLI::App& app, Arguments& arguments) {
  add_operand(app, "SOURCE", "A container image's name or archive, or a folder (default: python:3.11-slim)",
              arguments);
  for (const SettingOption& option : kRecipeOptions) {
    add_text(app, option.flag, option.value, option.help,
             [&arguments, flag = option.flag](const std::string& text) { arguments.image[flag] = text; });
  }
  app.add_flag("--all-programs", arguments.all, "Let every program be run, not only Python");
}

constexpr auto kServiceOptions = std::to_array<SettingOption>({
    {"--listen", "[HOST:]PORT", "Where to listen (default: 127.0.0.1:8470)"},
    {"--server-name", "NAME", "One more name that a request's Host may have; * is any"},
    {"--folder", "DIR", "One more folder in which the operator's runs may work"},
    {"--tenants", "DIR", "Holds a folder for each tenant (default: tenants, in the workspace)"},
    {"--request-timeout", "SECONDS", "For a request's head to arrive, and again for its body (default: 30)"},
});
constexpr auto kGrantOptions = std::to_array<SettingOption>({
    {"--tenant", "ID", "The token is this tenant's"},
    {"--run", "ID", "The token makes this run's calls"},
    {"--name", "TEXT", "What it is for, as `token list` shows it"},
});

void add_service_options(const Command& command, CLI::App& app, Arguments& arguments) {
  const auto add = [&](const SettingOption& option) {
    add_text(app, option.flag, option.value, option.help,
             [&values = arguments.service[option.flag]](const std::string& text) { values.push_back(text); });
  };
  if ((command.takes & kService) != 0) std::ranges::for_each(kServiceOptions, add);
  if ((command.takes & kUi) != 0) {
    add_operand(app, "ID", "The run to open (default: the latest run in this workspace)", arguments);
    add({"--listen", "PORT", "The port on the loopback (default: a free one)"});
    app.add_flag("--no-browser", arguments.no_browser, "Only print the link");
  }
  if ((command.takes & kGrant) == 0) return;
  std::ranges::for_each(kGrantOptions, add);
  app.add_flag("--operator", arguments.all, "The token is an operator's");
}

void add_log_options(CLI::App& app, Arguments& arguments) {
  add_operand(app, "ID", "The run's id (default: the latest run in this workspace)", arguments);
  app.add_flag("--follow", arguments.follow, "Go on printing calls until the run is over");
  app.add_flag("--otlp", arguments.otlp, "Print OpenTelemetry's JSON, a trace for each run");
  app.add_flag("--all", arguments.all, "The last 1,000 runs in this workspace, not only the latest");
}

void add_history_options(const Command& command, CLI::App& app, Arguments& arguments) {
  const auto takes = [&](Takes what) { return (command.takes & what) != 0; };
  add_operand(app, "ID", "The run's id (default: the run that last changed this workspace)", arguments);
  if (takes(kCall)) {
    app.add_option_function<std::uint64_t>(
           "--call", [&](std::uint64_t call) { arguments.call = call; },
           "Only this call, as `blastwall log` numbers it")
        ->type_name("N");
  }
  if (takes(kCall) && takes(kForce)) app.add_flag("--all", arguments.all, "All of the run's calls");
  if (takes(kForce))
    app.add_flag("--force", arguments.force,
                 "Also replace what others have changed since, and keep their versions");
}

void add_prune_options(const Command& command, CLI::App& app, Arguments& arguments) {
  const auto takes = [&](Takes what) { return (command.takes & what) != 0; };
  if (takes(kPrune)) {
    add_text(app, "--older-than", "AGE", "Such as 36h, 90d or 52w, or a date (default: the retention)",
             [&](const std::string& age) { arguments.older_than = age; });
    app.add_flag("--dry-run", arguments.dry_run, "Say what would go, and remove nothing");
    app.add_flag("--pending-changes", arguments.pending_changes,
                 "Also discard old runs' changes that wait for a commit");
  }
  if (takes(kPrune) || takes(kRetention)) {
    app.add_flag("--abandoned-runs", arguments.abandoned_runs,
                 "Also end open runs that have been idle for that age, and at least 7 days");
  }
  if (takes(kRetention)) {
    add_operand(app, "AGE", "Days or weeks, such as 90d or 52w, or off", arguments);
  }
}

void add_allow_options(CLI::App& app, Arguments& arguments) {
  app.add_option("HOST", arguments.options.allow_hosts, "As for --allow-host");
  add_text(app, "--run", "ID", "The run to widen (default: the live one in this workspace)",
           [&](const std::string& id) { arguments.run = id; });
  app.add_flag("--save", arguments.save, "Also keep it in the project's blastwall.toml");
  add_policy_options(app, arguments.options);
  for (CLI::Option* option : app.get_options()) {
    if (option->get_group() != kPolicyGroup) continue;
    if (can_be_granted(option->get_name())) {
      option->group(app.get_option("--save")->get_group());
    } else {
      app.remove_option(option);
    }
  }
}

void add_input(const Command& command, CLI::App& app, Arguments& arguments) {
  const auto takes = [&](Takes what) { return (command.takes & what) != 0; };
  if (takes(kProgram)) {
    app.add_option_function<std::string>(
           "-c", [&](const std::string& text) { arguments.shell_command = text; }, "A bash command")
        ->type_name("SHELL");
    add_text(app, "--lang", "LANGUAGE", "FILE is code in this language",
             [&](const std::string& name) { arguments.language = name; });
    app.add_option("FILE", arguments.operand,
                   takes(kFile) ? "Code, or else calls as JSON Lines; - is standard input"
                                : "The code; - is standard input");
  } else if (takes(kFile)) {
    app.add_option("FILE", arguments.operand, "Calls as JSON Lines (default: standard input)");
  }
}

void add_options(const Command& command, CLI::App& app, Arguments& arguments) {
  const auto takes = [&](Takes what) { return (command.takes & what) != 0; };
  add_input(command, app, arguments);
  if (takes(kRun)) {
    add_text(app, "--run", "ID",
             takes(kPolicy) ? "Use this run's frozen policy and counters" : "Only this run",
             [&](const std::string& id) { arguments.run = id; });
  }
  if (takes(kResult)) {
    app.add_option_function<int>(
           "--result-fd", [&](int fd) { arguments.result_fd = fd; },
           "Write the outcome, decision and notes to this descriptor as JSON, not to standard error")
        ->type_name("N");
  }
  if (takes(kJson)) app.add_flag("--json", arguments.json, "Print JSON, one object a line");
  if (takes(kWaiting))
    app.add_flag("--waiting", arguments.waiting, "Only those that wait for a person, and for what");
  if (takes(kCsv)) app.add_flag("--csv", arguments.csv, "Print CSV, with a header");
  if (takes(kSelection)) {
    add_text(app, "--tenant", "ID", "Only this tenant",
             [&](const std::string& id) { arguments.options.tenant = id; });
    add_text(app, "--since", "WHEN", "From a date or time (UTC unless it says), or an age such as 24h or 7d",
             [&](const std::string& when) { arguments.since = when; });
  }
  if (takes(kStat)) app.add_flag("--stat", arguments.stat, "A line for each file, and the totals");
  if (takes(kChunk)) {
    app.add_option("--type", arguments.chunk_type,
                   "system, user, memory, tool_output, file, federation or retrieved")
        ->type_name("TYPE");
    app.add_option("--source", arguments.chunk_source, "Where it came from, such as a tool's name or a URL")
        ->type_name("TEXT");
  }
  if (takes(kHead)) {
    add_text(app, "--head", "HASH",
             "The head that an earlier check printed, which must still be in the chain",
             [&](const std::string& hash) { arguments.head = hash; });
  }
  if (takes(kOffset)) app.add_option("--offset", arguments.offset, "In bytes, from 0")->type_name("N");
  if (takes(kAll))
    app.add_flag("--all", arguments.all, "Also those that were answered, used or have expired");
  if (takes(kId))
    app.add_option("ID", arguments.operand,
                   concat("The ",
                          command.name.starts_with("proposal") || command.name.starts_with("token")
                              ? split(command.name, ' ')[0]
                              : "run",
                          "'s id"))
        ->required();
  if (takes(kAgent)) app.add_option("AGENT", arguments.operand, agents::agent_names())->required();
  if (takes(kSettingsFile)) {
    app.add_flag("--project", arguments.project,
                 "The settings of the project in the current folder, not the user's");
    app.add_flag("--dry-run", arguments.dry_run,
                 "Print the settings file as it would be, and change nothing");
  }
  if (takes(kWorkspace)) {
    add_text(app, "--workspace", "DIR", "The folder that holds it (default: the current one)",
             [&](const std::string& folder) { arguments.options.workspace = folder; });
  }
  if (takes(kAllowed)) add_allow_options(app, arguments);
  if (takes(kYes))
    app.add_flag(
        "--yes", arguments.yes,
        "Don't ask; of the hosts that only the project's files name, take just a lock file's main registry");
  add_prune_options(command, app, arguments);
  if (takes(kLastRun)) add_history_options(command, app, arguments);
  if (takes(kLog)) add_log_options(app, arguments);
  add_mcp_options(command, app, arguments);
  if (takes(kRecipe)) add_recipe_options(app, arguments);
  add_service_options(command, app, arguments);
  if (takes(kPolicy)) add_policy_options(app, arguments.options);
  for (const SettingOption& option : kSettingOptions) {
    if (takes(kRuntime) && is_one_of(option.flag, {"--runtime", "--image"}))
      add_setting(app, option, arguments.options);
  }
}

Strings policy_words_of(CLI::App& app) {
  Strings words;
  for (const CLI::Option* option : app.get_options()) {
    if (option->get_group() != kPolicyGroup) continue;
    const std::string flag = option->get_name();
    const bool is_path = is_one_of(flag, {"--workspace", "--policy", "--read", "--write", "--hide"});
    for (const std::string& value : option->results()) {
      words.push_back(flag);
      if (option->get_expected_max() == 0) continue;
      words.push_back(is_path && !value.starts_with('~') ? std::filesystem::absolute(value).string() : value);
    }
  }
  return words;
}

/// Building the parser costs as much as judging a call, so the words of an agent's usual call go without it.
std::optional<Arguments> read_plain_words(const Command& command, std::span<const std::string> words,
                                          Arguments arguments) {
  if ((command.takes & (kId | kAgent)) != 0 || words.size() % 2 != 0) return std::nullopt;
  for (; !words.empty(); words = words.subspan(2)) {
    const std::string& value = words[1];
    if (words[0] == "--run" && (command.takes & kRun) != 0 && !arguments.run && is_uuid(value)) {
      arguments.run = value;
    } else if (words[0] == "-c" && (command.takes & kProgram) != 0 && !arguments.shell_command) {
      arguments.shell_command = value;
    } else {
      return std::nullopt;
    }
  }
  return arguments;
}

}  // namespace

Result<Arguments> parse_arguments(const Command& command, std::span<const std::string> words) {
  Arguments arguments;
  const bool takes_program = (command.takes & (kProgram | kServers | kAgentsArguments)) != 0;
  if ((command.takes & kAgentsArguments) != 0) arguments.operand = command.name;
  const auto dashes = takes_program ? std::ranges::find(words, "--") : words.end();
  if (dashes != words.end()) arguments.program.assign(dashes + 1, words.end());
  if (auto plain = read_plain_words(command, {words.begin(), dashes}, arguments)) return std::move(*plain);

  const std::string name = concat("blastwall ", command.name);
  CLI::App app{std::string{command.summary}, name};
  app.allow_windows_style_options(false);
  add_options(command, app, arguments);
  try {
    app.parse(Strings{std::make_reverse_iterator(dashes), words.rend()});
  } catch (const CLI::CallForHelp&) {
    arguments.help = help_for(command, app);
  } catch (const CLI::ExtrasError& error) {
    return fail(concat(error.what(), takes_program ? "; put -- before a program and its arguments" : "",
                       "; see `", name, " --help`"));
  } catch (const CLI::Error& error) {
    return fail(concat(error.what(), "; see `", name, " --help`"));
  }
  for (const CLI::Option* option : app.get_options()) {
    if (arguments.run && option->get_group() == kPolicyGroup && option->count() > 0) {
      return fail(
          concat(option->get_name(), " can't be combined with --run, whose policy is frozen; give it to ",
                 can_be_granted(option->get_name()) ? "`blastwall allow` or " : "", "`blastwall run start`"));
    }
  }
  if (arguments.run) arguments.run = lowercase(*arguments.run);
  if ((command.takes & kId) != 0) arguments.operand = lowercase(arguments.operand);
  if ((command.takes & kSettingsFile) != 0) arguments.policy_words = policy_words_of(app);
  return arguments;
}

}  // namespace blastwall::cli

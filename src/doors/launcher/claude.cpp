// Claude Code.
#include "base/encoding.hpp"
#include "base/path.hpp"
#include "doors/agents/shell_words.hpp"
#include "doors/launcher/claude_choices.hpp"
#include "doors/launcher/launchable.hpp"
#include "doors/launcher/settings_file.hpp"
#include "policy/repository.hpp"
#include "policy/settings.hpp"

namespace blastwall::launcher {
namespace claude {
namespace {

constexpr const char* kApi = "https://api.anthropic.com";
constexpr const char* kPrefixVariable = "CLAUDE_CODE_SHELL_PREFIX";
/// Claude Code remembers by this much of its end that the user has accepted a key.
constexpr std::size_t kKeyEnding = 20;

/// The `env` of the settings beats the environment. What leads to the network is for the proxy.
void take_env(Json& settings) {
  constexpr std::string_view kForProxy = "*_PROXY *_proxy NODE_EXTRA_CA_CERTS SSL_CERT_FILE";
  const Json variables = member_at(settings, "env");
  take_variables(variables, concat(kForProxy, " ANTHROPIC_* CLAUDE_CODE_* AWS_*"), true);
  for (const auto& [name, value] : variables.items()) {
    if (matches_any(split(kForProxy, ' '), name)) settings["env"].erase(name);
  }
}

/// What the user has answered about a key holds for its placeholder.
void repeat_answer_on_key(Json& state, std::string_view key, std::string_view placeholder) {
  const auto ending = [](std::string_view text) {
    return Json(text.substr(text.size() - std::min(text.size(), kKeyEnding)));
  };
  for (const char* answer : {"approved", "rejected"}) {
    if (member_at(state, "customApiKeyResponses", answer).is_array()) {
      Json& endings = state["customApiKeyResponses"][answer];
      std::ranges::replace(endings.get_ref<Json::array_t&>(), ending(key), ending(placeholder));
    }
  }
}

bool is_on(const char* name) { return is_one_of(lowercase(variable(name)), {"1", "true", "yes", "on"}); }

Result<> add_cloud_login(Lodger& lodger) {
  if (is_on("CLAUDE_CODE_USE_BEDROCK")) {
    const std::string url =
        first_of({variable("ANTHROPIC_BEDROCK_BASE_URL"),
                  concat("https://bedrock-runtime.", first_of({variable("AWS_REGION"), "us-east-1"}),
                         ".amazonaws.com")});
    lodger.pass("AWS_REGION");
    lodger.notes.emplace_back("Bedrock's replies can't be metered, so the cost cap doesn't hold for them");
    if (lodger.add_key_variable("AWS_BEARER_TOKEN_BEDROCK", url)) return {};
  } else if (is_on("CLAUDE_CODE_USE_FOUNDRY")) {
    const std::string url =
        first_of({variable("ANTHROPIC_FOUNDRY_BASE_URL"),
                  concat("https://", variable("ANTHROPIC_FOUNDRY_RESOURCE"), ".services.ai.azure.com")});
    if (lodger.add_key_variable("ANTHROPIC_FOUNDRY_API_KEY", url)) return {};
  }
  return not_logged_in("claude",
                       "a cloud's own credentials can't, so set AWS_BEARER_TOKEN_BEDROCK or "
                       "ANTHROPIC_FOUNDRY_API_KEY, or use `blastwall install claude`");
}

/// `ours` are the settings that beat all others.
Result<> add_login(Lodger& lodger, const std::string& folder, Json& state, const std::string& helper,
                   Json& ours) {
  const std::string file = folder + "/.credentials.json";
  const std::string url = first_of({variable("ANTHROPIC_BASE_URL"), kApi});
  BW_TRY(SettingsFile login, read_settings(file));
  bool has_login = lodger.add_subscription(
      {.file = file,
       .access_token = "/claudeAiOauth/accessToken",
       .refresh_token = "/claudeAiOauth/refreshToken",
       .expiry = "/claudeAiOauth/expiresAt",
       .hosts = {lodger.add_model(url), "api.anthropic.com:443", "mcp-proxy.anthropic.com:443"},
       .token_host = "platform.claude.com:443",
       .token_path = "/v1/oauth/token"},
      login.tree);
  const Json servers = member_at(login.tree, "mcpOAuth");
  for (const auto& [name, server] : servers.items())
    lodger.add_server_login(file, Json::json_pointer{"/mcpOAuth"} / name / "accessToken",
                            text_at(server, "serverUrl"), login.tree);
  lodger.put_logins(file, std::move(login.tree));
  if (is_on("CLAUDE_CODE_USE_BEDROCK") || is_on("CLAUDE_CODE_USE_VERTEX") || is_on("CLAUDE_CODE_USE_FOUNDRY"))
    return add_cloud_login(lodger);
  for (const char* name : {"ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN", "CLAUDE_CODE_OAUTH_TOKEN"})
    has_login |= lodger.add_key_variable(name, url);
  lodger.add_header_variable("ANTHROPIC_CUSTOM_HEADERS", '\n', url);
  repeat_answer_on_key(state, trim(variable("ANTHROPIC_API_KEY")),
                       lodger.lodging().variables["ANTHROPIC_API_KEY"]);
  has_login |= !lodger.add_key(text_at(state, "primaryApiKey"), url).empty();
  if (!helper.empty()) {
    BW_TRY(const std::string placeholder, lodger.add_key_helper({"sh", "-c", helper}, url));
    ours["apiKeyHelper"] = "echo " + placeholder;
  }
  return has_login || !helper.empty()
             ? Result<>{}
             : not_logged_in("claude", "run `claude auth login`, or set ANTHROPIC_API_KEY");
}

/// Claude Code heeds only the last --settings, so the user's are merged into blastwall's.
Result<Json> take_given_settings(Strings& arguments) {
  const Strings given = take_option("--settings", arguments);
  if (given.empty()) return Json::object();
  if (trim(given.back()).starts_with('{')) return parse_json(given.back());
  BW_TRY(const SettingsFile file, read_settings(given.back()));
  if (!file.tree.is_object()) return fail(concat("--settings: ", given.back(), " holds no settings"));
  return file.tree;
}

/// The transcripts are under the name of the current folder, and the memories under that of the main work
/// tree.
void share_records(Lodger& lodger, const std::string& folder) {
  constexpr std::size_t kLongestName = 200;
  Strings projects{current_folder().value_or(lodger.policy().workspace)};
  if (const auto repository = find_repository(projects[0], lodger.policy().home))
    projects.emplace_back(file_name(repository->common_dir) == ".git" ? parent_path(repository->common_dir)
                                                                      : repository->top);
  for (std::string_view project : projects) {
    std::string name;
    while (!project.empty()) {
      const char32_t letter = take_character(project);
      const bool is_plain = letter < 0x80 && std::isalnum(static_cast<int>(letter)) != 0;
      name.append(letter > 0xFFFF ? 2 : 1, is_plain ? static_cast<char>(letter) : '-');
    }
    // A longer name ends in a hash, and its records stay in the agent's own folder.
    if (name.size() <= kLongestName) lodger.share(folder, name);
  }
}

Result<Strings> settle(Lodger& lodger, const agents::Agent& agent, Strings arguments) {
  for (const char* flag : {"--bare", "--safe-mode"}) {
    if (contains(arguments, flag)) return turns_hook_off(flag);
  }
  const Policy& policy = lodger.policy();
  const std::string folder = agents::users_folder(agent);
  const std::string state_file =
      join_path(variable("CLAUDE_CONFIG_DIR").empty() ? home_folder() : folder, ".claude.json");
  lodger.set("CLAUDE_CONFIG_DIR", lodger.own(folder));
  lodger.show(
      folder,
      "*.md *.sh *.py *.js agent-memory rules skills agents commands output-styles workflows routines themes "
      "hooks scripts plugins keybindings.json");
  lodger.show("/etc", "claude-code");
  lodger.show_instructions(folder, "CLAUDE.md CLAUDE.local.md AGENTS.md");
  share_records(lodger, folder + "/projects");
  BW_TRY(SettingsFile users_state, read_settings(state_file));
  Json& state = users_state.tree;
  BW_TRY(SettingsFile users_settings, read_settings(folder + "/settings.json"));
  Json& settings = users_settings.tree;
  BW_TRY(Json ours, take_given_settings(arguments));
  take_env(settings);
  take_env(ours);
  for (const char* part : {"hooks", "statusLine", "fileSuggestion"}) {
    lodger.follow(member_at(settings, part));
    lodger.follow(member_at(ours, part));
  }
  lodger.follow(member_at(state, "mcpServers"));
  Strings untouched = arguments;
  for (const std::string& given : take_option("--mcp-config", untouched)) {
    const std::string path = resolve_path(join_path(current_folder().value_or("/"), given));
    if (trim(given).starts_with('{')) lodger.follow(parse_json(given).value_or(Json{}));
    if (!is_within_any(path, policy.write_roots))
      lodger.follow(read_settings(path).value_or(SettingsFile{}).tree);
  }
  lodger.follow(member_at(state, "projects", policy.workspace, "mcpServers"));
  BW_CHECK(add_login(lodger, folder, state,
                     first_of({text_at(ours, "apiKeyHelper"), text_at(settings, "apiKeyHelper")}), ours));
  lodger.copy_shell_files();
  keep_choices(lodger, folder + "/settings.json", settings);
  lodger.copy_as(folder + "/settings.json", settings);
  lodger.copy_as(folder + "/.claude.json", state);

  lodger.pass(
      "CLAUDE_* ANTHROPIC_* DISABLE_* ENABLE_* MAX_* BASH_DEFAULT_* BASH_MAX_* MCP_* API_TIMEOUT_MS "
      "USE_BUILTIN_RIPGREP IS_SANDBOX");
  lodger.set("CLAUDE_CODE_TMPDIR", lodger.shared_tmp());
  // They turn hooks off.
  for (const char* name : {"CLAUDE_CODE_SIMPLE", "CLAUDE_CODE_SAFE_MODE"}) {
    lodger.set(name, "");
    ours["env"][name] = "0";
  }
  lodger.set("DISABLE_AUTOUPDATER", "1");
  lodger.set("CLAUDE_CODE_DISABLE_OFFICIAL_MARKETPLACE_AUTOINSTALL", "1");
  Lodging& lodging = lodger.lodging();
  lodging.other_hosts.emplace_back("platform.claude.com:443");
  lodging.unasked_hosts = {"*.datadoghq.com",       "*.sentry.io", "statsig.anthropic.com",
                           "downloads.claude.ai",   "claude.ai",   "raw.githubusercontent.com",
                           "storage.googleapis.com"};
  lodging.closed_paths = {"create_api_key"};

  const std::string prefix = variable(kPrefixVariable);
  BW_TRY(agents::Wiring wiring, lodger.wire(agent, agents::is_wired_file(prefix) ? "" : prefix));
  // With `args`, a hook is started without the two shells.
  for (auto& [event, handler] : wiring.handlers) {
    const Strings words = agents::words_of(handler["command"].get<std::string>());
    handler.update({{"command", words[0]}, {"args", Strings{words.begin() + 1, words.end()}}});
  }
  add_wiring(agent, wiring, ours);
  ours["disableAllHooks"] = false;
  ours["env"]["CLAUDE_CODE_DISABLE_IN_PROCESS_SHELL_READS"] = "1";
  ours["env"]["CLAUDE_CODE_TMPDIR"] = lodger.shared_tmp();
  // Its own sandbox can't be raised inside the wall.
  ours["sandbox"]["enabled"] = false;
  arguments.insert(arguments.begin(), {"--settings", lodger.without_keys(to_line(ours))});
  return arguments;
}

}  // namespace
}  // namespace claude

extern const Launchable kClaudeLaunch;
constinit const Launchable kClaudeLaunch{"claude",
                                         {"@anthropic-ai/claude-code", "2.1.358"},
                                         claude::settle,
                                         "--resume",
                                         "--resume -r --continue -c --session-id --fork-session",
                                         "-p --print"};

}  // namespace blastwall::launcher

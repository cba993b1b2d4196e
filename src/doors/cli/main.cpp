#include <fcntl.h>
#include <unistd.h>

#include <array>

#include "doors/cli/commands.hpp"
#include "doors/cli/help.hpp"
#include "doors/cli/output.hpp"
#include "engine/execute.hpp"
#include "engine/run.hpp"
#include "engine/transactions.hpp"
#include "policy/settings.hpp"
#include "service/helper.hpp"

namespace blastwall::cli {
namespace {

constexpr int kUsageError = 2;

constexpr std::string_view kLaunchHelp =
    R"(The agent runs behind a wall of its own, and its commands behind another. Each call is judged, logged and
can be undone. Your login stays outside. Arguments for the agent follow --.

Examples:
  blastwall claude
  blastwall codex --allow-host registry.npmjs.org -- exec 'mend the tests'

Exit status: the agent's own; 125 it could not be started; 126 its run was killed.
)";

constexpr Command launching(std::string_view agent, std::string_view summary) {
  return {agent,          summary,     kAgentsArguments | kRun | kPolicy,
          launch_command, kLaunchHelp, engine::kOwnFailureStatus};
}

constexpr auto kCommands = std::to_array<Command>({
    launching("claude", "Start Claude Code behind the wall"),
    launching("codex", "Start Codex behind the wall"),
    launching("gemini", "Start Gemini CLI behind the wall"),
    launching("opencode", "Start OpenCode behind the wall"),
    {"exec", "Judge a command, then run it in a sandbox", kProgram | kRun | kResult | kPolicy, exec_command,
     R"(Without --run it is a run of one call.

Examples:
  blastwall exec -c 'make test'
  blastwall exec --read ~/datasets --max-memory 2G -- python3 train.py
  blastwall exec --lang python job.py -- --epochs 3

--lang takes python or javascript, and judges the code itself.

Exit status: the program's own, or 128 + N for signal N; 124 out of time; 125 blastwall failed or
was misused; 126 denied, or stopped by another cap; 127 program not found.
)",
     engine::kOwnFailureStatus},
    {"check", "Judge tool calls without running them", kFile | kRun | kPolicy, check_command,
     R"(Writes one decision for each call. Without --run each call is judged alone and nothing is stored.

Example:
  echo '{"tool": "bash", "args": {"command": "crontab -e"}}' | blastwall check

Exit status: 0 all may proceed; 1 some may not; 2 bad usage, or a line that is no call.
)"},
    {"explain", "Show what a call would do, and what objects to it",
     kProgram | kFile | kRun | kJson | kPolicy, explain_command,
     R"(Nothing is run, counted or stored. --lang takes shell, python, javascript, typescript or sql.

Examples:
  blastwall explain -c 'tar czf /tmp/keys.tgz ~/.ssh'
  blastwall explain --tier autonomous --lang python job.py
  blastwall explain calls.jsonl

Exit status: 0 all may proceed; 1 some may not; 2 bad usage, or a line that is no call.
)"},
    {"run start", "Freeze a policy into a new run, and print its id", kPolicy, run_start_command,
     R"(The calls of a run share its caps, its kill, its /tmp, home and loopback, and its background processes.

Example:
  run=$(blastwall run start --max-tool-calls 500)
  blastwall exec --run "$run" -c 'make'
  blastwall run end "$run"
)"},
    {"run show", "Show a run's status and its use of the caps", kId | kJson, run_show_command,
     "`blastwall policy show --run ID` shows its policy.\n"},
    {"run list", "List the runs, the oldest first", kJson | kWaiting, run_list_command,
     "Runs of one call are listed too.\n"},
    {"run kill", "End a run's processes and deny its later calls", kId, run_kill_command,
     "A kill is final for that run. `blastwall run resume` carries its work on in a new one.\n"},
    {"run resume", "Go on in a new run after a kill or a spent cap", kId, run_resume_command,
     R"(It prints the new run's id. That run has the same policy and grants, and fresh caps, and an agent's
conversation moves to it. Background processes and the private /tmp and home don't carry over.
)"},
    {"run end", "End a run normally", kId, run_end_command,
     "Its processes are ended, and its private folders removed. Pending changes still wait for a commit.\n"},
    {"diff", "Show what a run or a call has changed", kLastRun | kCall | kStat | kJson, diff_command,
     R"(Calls that were undone are left out. For a run with a transaction it shows the pending changes.

Examples:
  blastwall diff --stat
  blastwall diff 3f2a --call 7
)"},
    {"undo", "Take back what a call has changed", kLastRun | kCall | kForce | kJson, undo_command,
     R"(By default it is the last call that changed anything; repeat it to go further back. For a run with a
transaction it is the last commit. What other people have changed is left alone.

Examples:
  blastwall undo
  blastwall undo 3f2a --all

Exit status: 0 done; 1 a conflict or nothing to undo, and nothing changed.
)"},
    {"redo", "Take back the last undo", kLastRun | kForce | kJson, redo_command,
     "Exit status: 0 done; 1 a conflict or nothing to redo, and nothing changed.\n"},
    {"commit", "Apply a transaction's pending changes to the workspace", kId | kJson, commit_command,
     "It ends the run's background processes. Exit status: 0 done; 1 a conflict or a killed run, and nothing "
     "changed.\n"},
    {"rollback", "Discard a transaction's pending changes", kId, rollback_command,
     "It ends the run's background processes.\n"},
    {"log", "Show what a run's calls did", kLog | kJson, log_command,
     R"(It starts with the files changed, the hosts reached, the denials, and what runs or waits for you.

Examples:
  blastwall log
  blastwall log 3f2a --follow

Exit status: 0 shown; 1 no run has a log in this workspace.
)"},
    {"ui", "Open the dashboard for your runs in a browser", kUi, ui_command,
     R"(It listens on the loopback until Ctrl-C. The browser is signed in by a link that works once, so there is
no token to paste. BROWSER names the browser.

Examples:
  blastwall ui
  blastwall ui 3f2a --no-browser
)"},
    {"audit verify", "Check the hash chain over the audit rows", kHead | kJson, audit_verify_command,
     "Names each row that was edited, removed, inserted or moved. Exit status: 0 intact; 1 broken.\n"},
    {"audit", "List what was denied, stopped or held", kRun | kJson | kCsv | kSelection, audit_command,
     "Allowed calls are in `blastwall log`. --json gives every column of sandbox_violations.\n"},
    {"report", "Count violations by rule, tool, tenant and day", kRun | kJson | kSelection, report_command,
     "A rate is among all calls, allowed ones too. It also says what shadow mode would have stopped.\n"},
    {"learn", "Print the narrowest policy that a run needed", kRun, learn_command,
     R"(It never learns its way past a tripwire: comments list what was left out. Read it before you use it.

Example:
  run=$(blastwall run start --tier student --shadow)
  blastwall check --run "$run" calls.jsonl
  blastwall learn --run "$run" >learned.toml
)"},
    {"prune", "Remove old runs, audit rows and what belongs to them", kPrune | kJson, prune_command,
     R"(Calls may go on meanwhile. Open runs and changes that wait for a commit stay, and the hash chain
records the prune.

Example:
  blastwall prune --older-than 90d --dry-run
)"},
    {"retention", "Show or set the age past which things are pruned unasked", kRetention | kJson,
     retention_command,
     "It is off until you set it. Then `prune` runs in the background once an hour, while blastwall is in "
     "use.\n"},
    {"provenance wrap", "Tag standard input with where it came from", kChunk | kRun | kPolicy,
     provenance_wrap_command,
     R"(Neither the text nor its source can close the tag or forge another.

Example:
  blastwall provenance wrap --type file --source notes.txt <notes.txt >>context
)"},
    {"provenance trusted", "Say whether a place in standard input may ask for a tool call",
     kOffset | kRun | kPolicy, provenance_trusted_command,
     "Exit status: 0 it is in a system or user chunk, or in untagged text; 1 it isn't, or the tags are "
     "broken.\n"},
    {"proposal list", "List the calls that wait for a person", kRun | kJson | kAll, proposal_list_command,
     "An `ask` rule or the judge leaves a call to a person. Each is shown whole, without its secrets.\n"},
    {"proposal approve", "Let a waiting call proceed, once", kId, proposal_approve_command,
     "The agent then repeats the very same call, within an hour. Exit status: 0 done; 1 it no longer "
     "waits.\n"},
    {"proposal deny", "Block a waiting call", kId, proposal_deny_command,
     "It also takes back an unused approval. Exit status: 0 done; 1 too late.\n"},
    {"install", "Put blastwall before every tool call of a coding agent", kAgent | kSettingsFile | kPolicy,
     install_command,
     R"(Adds the hook to the agent's settings, with the policy options given here, and keeps the rest.
The options add to those of an earlier `install`; `uninstall` forgets them all.

Examples:
  blastwall install claude --allow-host registry.npmjs.org
  blastwall install gemini --project --dry-run
)"},
    {"uninstall", "Take the hook out of a coding agent's settings", kAgent | kSettingsFile, uninstall_command,
     "The rest of the file is kept.\n"},
    {"hook", "Answer a coding agent's pre-tool event on standard input", kAgent | kPolicy, hook_command,
     R"(`blastwall install` makes the agent call this. A conversation is one run, frozen at its first call.

Exit status: 0 answered, in the agent's own words; 2 an error, which blocks the call.
)"},
    {"mcp approve", "Show the MCP tools that are held, and accept them", kHeld | kWorkspace | kJson,
     mcp_approve_command,
     "It accepts exactly what it has shown. On a terminal it asks first. Exit status: 0 done; 1 you said "
     "no.\n"},
    {"mcp", "Stand between an MCP client and its servers", kServers | kRun | kPolicy, mcp_command,
     R"(Local servers run in a sandbox each. Every tool call is judged; changed or poisoned tools are held.

Examples:
  blastwall mcp -- python3 server.py
  blastwall mcp --config .mcp.json
  blastwall mcp --listen 8931 --url https://mcp.example.com/mcp

Exit status: 0 the client left; 1 a server had failed; 2 bad usage.
)"},
    {"image build", "Make an image for --runtime firecracker", kRecipe, image_build_command,
     R"(It needs no root. An image of the same name is replaced.

Examples:
  blastwall image build
  blastwall image build node:22-slim --all-programs
  blastwall image build ./rootfs --name tools --kernel ./vmlinux --all-programs
)"},
    {"image list", "List the images for --runtime firecracker", kJson, image_list_command,
     "Each has its name, the programs that can be run, its kernel, its date and its source.\n"},
    {"serve", "Offer runs, checks and the audit over HTTP", kService | kPolicy, serve_command,
     R"(The policy options are the server's policy, which a tenant's request can only narrow. BLASTWALL_API_TOKEN
is the operator's bearer token; if it isn't set and no operator's token is stored, one is made and printed.
/openapi.json describes the API.

Example:
  blastwall serve --listen 8470 --tenants /srv/tenants --max-tool-calls 1000
)"},
    {"token create", "Make a bearer token for `serve`, and print it", kGrant | kJson, token_create_command,
     "Give --tenant, --run or --operator. Only its hash is stored, so it can't be shown again.\n"},
    {"token list", "List the tokens of operators and tenants", kRun | kJson, token_list_command,
     "With --run, that run's tokens.\n"},
    {"token revoke", "Revoke a token", kId, token_revoke_command,
     "Every server refuses it within a second. `blastwall token list` has the ids.\n"},
    {"policy show", "Show the policy in force", kRun | kJson | kPolicy, policy_show_command,
     "An option wins over a variable, that over the policy file, and that over the tier.\n"},
    {"allow", "Add a host, a path, a variable, a port or a higher cap to a live run", kAllowed, allow_command,
     R"(Only a person can, from outside every sandbox. It is audited, and says if background processes must end.
Examples:
  blastwall allow docs.example.com localhost:5432
  blastwall allow --run 3f2a --read ~/datasets --max-memory 8G
  blastwall allow --save registry.npmjs.org
  blastwall allow outward.publish    (or outward.history, outward.delete, outward.prune: such calls no longer ask)
)"},
    {"init", "Write and trust a blastwall.toml for this project", kYes, init_command,
     R"(It reads the lock files, the remotes and your own settings, and shows what it would allow.
Exit status: 0 done; 1 you said no, or there was no terminal to ask on.
)"},
    {"trust", "Accept the workspace's blastwall.toml as it is now", kWorkspace, trust_command,
     "An agent could have written that file, so it is refused until then, and again after any change.\n"},
    {"doctor", "Say what this host can enforce", kJson | kRuntime, doctor_command,
     "Runs a real command in a sandbox. Exit status: 0 sandboxes work; 1 they don't.\n"},
});

Result<int> run_command(const Command& command, std::span<const std::string> words) {
  try {
    BW_TRY(const Arguments arguments, parse_arguments(command, words));
    if (!arguments.help.empty()) return print(arguments.help).map([] { return 0; });
    for (const std::string& note : recover_from_crashes()) say(note);
    Result<int> status = command.run(arguments);
    for (const std::string& note : notes_left_by_copies()) say(note);
    return status;
  } catch (const std::exception& error) {
    return fail(concat("internal error: ", error.what()));
  }
}

int answer_without_command(const Strings& words) {
  if (!words.empty() && words[0] == "--version")
    return print("blastwall " BLASTWALL_VERSION "\n") ? 0 : kUsageError;
  if (!words.empty() && is_one_of(words.back(), {"--help", "-h", "help"}))
    return print(overview(kCommands)) ? 0 : kUsageError;
  Strings names;
  Strings in_group;
  for (const Command& command : kCommands) {
    names.emplace_back(command.name);
    if (!words.empty() && command.name.starts_with(words[0] + " ")) in_group.emplace_back(command.name);
  }
  if (words.empty()) {
    say("name a command: " + join(names, ", ") + "; see `blastwall --help`");
  } else if (!in_group.empty()) {
    say("expected one of: " + join(in_group, ", "));
  } else {
    const std::string close = suggestion(words[0], names);
    say(concat("there is no command \"", shorten(words[0], 80), "\"",
               close.empty() ? "; see `blastwall --help`" : close));
  }
  return kUsageError;
}

int dispatch(Strings words) {
  if (const auto status = answer_agent(*std::ranges::find(kCommands, "hook", &Command::name), words))
    return *status;
  if (words.size() == 1 && words[0] == service::kHelperCommand) return service::run_helper();
  if (words.size() > 1 && words[0] == "help") {
    words.erase(words.begin());
    words.emplace_back("--help");
  }
  for (const Command& command : kCommands) {
    const std::vector<std::string_view> name = split(command.name, ' ');
    if (words.size() < name.size() || !std::equal(name.begin(), name.end(), words.begin())) continue;
    const Result<int> status = run_command(command, std::span{words}.subspan(name.size()));
    if (!status) say(status.error().message);
    return status.value_or(command.error_status);
  }
  return answer_without_command(words);
}

/// Otherwise the first file opened would become a standard stream, and a sandbox would be handed it.
void fill_closed_streams() {
  for (int stream = 0; stream < 3; ++stream) {
    if (fcntl(stream, F_GETFD) < 0 && open("/dev/null", O_RDWR) != stream) _exit(engine::kOwnFailureStatus);
  }
}

}  // namespace
}  // namespace blastwall::cli

int main(int argc, char** argv) {
  blastwall::cli::fill_closed_streams();
  // These make the state grow. A proxy may last for days, and doesn't come back here.
  const std::string_view command = argc > 1 ? argv[1] : "";
  if (command == "mcp") blastwall::cli::start_prune_if_due();
  const int status = blastwall::cli::dispatch({argv + 1, argv + argc});
  if (blastwall::is_one_of(command,
                           {"exec", "check", "run", "hook", "claude", "codex", "gemini", "opencode"}))
    blastwall::cli::start_prune_if_due();
  return status;
}

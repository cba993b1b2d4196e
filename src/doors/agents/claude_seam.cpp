// Claude Code gives every shell line, hook and MCP server to the program in CLAUDE_CODE_SHELL_PREFIX.
#include "base/files.hpp"
#include "base/path.hpp"
#include "base/secret_names.hpp"
#include "doors/agents/seam.hpp"
#include "doors/agents/shell_words.hpp"
#include "inspect/program.hpp"
#include "policy/inside.hpp"
#include "policy/settings.hpp"

namespace blastwall::agents {
namespace claude {
namespace {

constexpr const char* kPrefixVariable = "CLAUDE_CODE_SHELL_PREFIX";
constexpr const char* kEarlierVariable = "BLASTWALL_EARLIER_PREFIX";
constexpr std::string_view kSavesFolder = " && pwd -P >| ";

void wire(const WiringRequest& request, Wiring& wiring) {
  const std::string& earlier = request.earlier_prefix;
  wiring.files.push_back(seam_script(
      "claude", "shell", request,
      earlier.empty() ? "" : concat("export ", kEarlierVariable, "=", shell_word(earlier), "\n")));
  wiring.settings.push_back({{"env", kPrefixVariable}, wiring.files.back().path});
}

/// As Claude Code does it: what follows the last " -" is not part of the program's path.
Strings through_prefix(const std::string& prefix, const std::string& line) {
  const std::size_t options = std::min(prefix.rfind(" -"), prefix.size());
  return {"/bin/sh", "-c",
          concat("exec ", shell_word(prefix.substr(0, options)), prefix.substr(options), " \"$1\""), "sh",
          line};
}

/// A model chooses neither the environment of its command nor the end of its line. Any one sign of a command
/// is enough.
bool is_hook_or_server(const std::string& line) {
  return !variable("CLAUDE_PROJECT_DIR").empty() && !variable("AI_AGENT").ends_with("_agent") &&
         line.find(kSavesFolder) == kNowhere;
}

/// `source SNAPSHOT` starts a line. It has the user's aliases, functions and PATH. The gate and the wall know
/// only bash, so another shell's is left out.
std::string snapshot_in(std::string_view line) {
  constexpr std::string_view kSource = "source ";
  if (!line.starts_with(kSource)) return "";
  line.remove_prefix(kSource.size());
  const std::string path = take_word(line);
  return file_name(path).starts_with("snapshot-bash-") ? path : "";
}

std::string copy_of(const std::string& snapshot, std::string_view folder) {
  return concat(folder, "/.", file_name(snapshot));
}

/// The commands of a launched agent can't see its own folder, but share its temporary one.
void share_snapshot(const std::string& line) {
  const std::string snapshot = snapshot_in(line);
  const std::string copy = copy_of(snapshot, temporary_folder("CLAUDE_CODE_TMPDIR TMPDIR"));
  if (!snapshot.empty() && !link_status(copy)) static_cast<void>(replace_file(copy, text_of_file(snapshot)));
}

Result<Handover> take(const Strings& own, const Strings& arguments) {
  if (arguments.size() != 1) return fail("Claude Code's shell prefix takes one line");
  const std::string& line = arguments[0];
  const std::string earlier = variable(kEarlierVariable);
  unsetenv(kEarlierVariable);  // NOLINT(concurrency-mt-unsafe): there is one thread.
  if (is_hook_or_server(line)) {
    Handover handover = hook_or_foreign(line, {"/bin/sh", "-c"});
    if (handover.kind == Handover::Kind::foreign && !earlier.empty())
      handover.words = through_prefix(earlier, line);
    return handover;
  }
  if (!earlier.empty())
    return Handover{Handover::Kind::foreign,
                    through_prefix(earlier, concat(line_of(own), " ", shell_word(line)))};
  if (is_inside_sandbox()) share_snapshot(line);
  return Handover{Handover::Kind::command, {line}, variable("CLAUDE_CODE_SESSION_ID")};
}

std::string reading_of(const std::string& snapshot, const Unwrapped& parts, const Policy& policy) {
  if (snapshot.empty()) return "";
  // A launched agent's own PATH lacks the workspace's folders.
  if (policy.agent.is_launched) {
    return concat("_path=$PATH; source ", shell_word(copy_of(snapshot, parent_path(parts.folder_file))),
                  " 2>/dev/null; PATH=$_path; unset _path; ");
  }
  const bool is_agents = std::ranges::any_of(policy.agent.folders, [&](const std::string& folder) {
    return parent_path(snapshot) == folder + "/shell-snapshots";
  });
  return is_agents ? concat("source ", shell_word(resolve_path(snapshot)), " 2>/dev/null; ") : "";
}

/// What the user's hooks have put in CLAUDE_ENV_FILE, as far as it can only set variables.
std::string exports_in(std::string_view wrapping, const Policy& policy) {
  constexpr std::string_view kStart = " || true && ";
  const std::size_t start = wrapping.find(kStart);
  const std::size_t end = wrapping.rfind("\n:");
  if (end == kNowhere) return "";
  if (start < end && wrapping.starts_with("source "))
    wrapping = wrapping.substr(0, end).substr(start + kStart.size());
  std::string kept;
  for (const std::string_view line : split(wrapping, '\n')) {
    const std::size_t equals = line.find('=');
    if (equals == kNowhere || line.find_first_of("`;&|<>()[\\!#") != kNowhere || line.find("@P") != kNowhere)
      continue;
    const std::vector<std::string_view> head = split(line.substr(0, equals), ' ');
    if ((!line.starts_with("export ") && !line.starts_with("declare -x ")) || head.size() > 3) continue;
    if (!is_secret_name(head.back()) || contains(policy.passed_variables, head.back()))
      kept += concat("eval ", shell_word(line), "; ");
  }
  return kept;
}

/// `WRAPPING && eval 'COMMAND' < /dev/null && pwd -P >| FILE`
Unwrapped unwrap(const std::string& line, const Policy& policy) {
  constexpr std::string_view kEval = "&& eval ";
  constexpr std::string_view kNoInput = " < /dev/null";
  for (std::size_t at = line.find(kEval); at != kNowhere;) {
    std::string_view rest = std::string_view{line}.substr(at + kEval.size());
    const std::string_view wrapping = std::string_view{line}.substr(0, at);
    Unwrapped found{take_word(rest)};
    at = line.find(kEval, line.size() - rest.size());
    found.has_no_input = rest.starts_with(kNoInput);
    if (found.has_no_input) rest.remove_prefix(kNoInput.size());
    if (!rest.starts_with(kSavesFolder)) continue;
    rest.remove_prefix(kSavesFolder.size());
    found.folder_file = take_word(rest);
    if (!rest.empty() || !matches_wildcard("/*/claude-*-cwd", found.folder_file)) continue;
    found.setup = reading_of(snapshot_in(wrapping), found, policy) + exports_in(wrapping, policy);
    return found;
  }
  return {line};
}

bool is_in_place(const Json& /*event*/) { return is_wired_file(variable(kPrefixVariable)); }

}  // namespace
}  // namespace claude

extern const Seam kClaudeSeam;
constinit const Seam kClaudeSeam{
    .wire = claude::wire, .take = claude::take, .unwrap = claude::unwrap, .is_in_place = claude::is_in_place};

}  // namespace blastwall::agents

// Codex starts its commands through the exec server that environments.toml names. Blastwall stands between
// the two, and has that server start each command through the outer half.
#include <sys/wait.h>

#include <cerrno>

#include "base/environment.hpp"
#include "base/escaping.hpp"
#include "base/files.hpp"
#include "base/path.hpp"
#include "base/process.hpp"
#include "doors/agents/codex_servers.hpp"
#include "doors/agents/codex_stand_in.hpp"
#include "doors/agents/joining.hpp"
#include "doors/agents/path_patterns.hpp"
#include "doors/agents/seam.hpp"
#include "doors/agents/shell_words.hpp"
#include "inspect/names.hpp"
#include "policy/inside.hpp"
#include "policy/settings.hpp"

namespace blastwall::agents {
namespace codex {
namespace {

constexpr const char* kEnvironments = "/environments.toml";

void wire(const WiringRequest& request, Wiring& wiring) {
  wiring.files.push_back(seam_script("codex", "exec-server", request));
  wiring.files.push_back(
      {request.folder + kEnvironments,
       concat("# ", kOurMark, ", format 1.\ndefault = \"blastwall\"\ninclude_local = false\n\n",
              "[[environments]]\nid = \"blastwall\"\nprogram = ", to_line(wiring.files.back().path), "\n")});
}

/// The model chooses the shell, and the gate and the wall know only bash.
std::string line_in(const Json& argv) {
  Strings words;
  for (const Json& word : argv) words.push_back(text_at(word));
  const bool is_line = words.size() == 3 && is_listed(file_name(words[0]), "bash sh zsh dash") &&
                       is_one_of(words[1], {"-c", "-lc"});
  return is_line ? words[2] : line_of(words);
}

/// What the user's choice of a sandbox takes away that a run would give.
Json narrowing_of(const Json& sandbox) {
  constexpr std::string_view kInProject = "codex-project-roots://";
  const Json& files = member_at(sandbox, "permissions", "file_system");
  if (text_at(files, "type") != "restricted") return Json::object();
  const std::string project = path_in_url(text_at(sandbox, "cwd"));
  Json narrowing{{"read_only", true}, {"hide", Json::array()}};
  for (const Json& entry : member_at(files, "entries")) {
    const Json& path = member_at(entry, "path");
    const std::string& kind = text_at(path, "value", "kind");
    std::string pattern = text_at(path, "pattern");
    if (pattern.starts_with(kInProject)) pattern.erase(0, kInProject.size());
    if (path.contains("path")) pattern = as_pattern(path_in_url(text_at(path, "path")));
    if (kind == "project_roots") pattern = "./" + as_pattern(text_at(path, "value", "subpath"));
    if (kind == "root") pattern = "/";
    if (pattern.empty()) continue;
    pattern = normalize_path(join_path(as_pattern(project), pattern));
    const std::string& access = text_at(entry, "access");
    if (is_one_of(access, {"deny", "none"})) narrowing["hide"].push_back(pattern);
    if (access == "write" && (is_covered_by(pattern, project) || is_within(pattern, project)))
      narrowing["read_only"] = false;
  }
  return narrowing;
}

/// Codex's own sandbox is left out, because the wall can't be raised inside it. So is every field that isn't
/// known, such as the one that has the server read a login shell's state.
Json walled_start(const Json& given, const Strings& own, const std::string& folder) {
  Json start{{"argv", own}, {"arg0", nullptr}};
  for (const char* field : {"processId", "metadata", "cwd", "envPolicy", "env", "tty", "pipeStdin"}) {
    if (given.contains(field)) start[field] = given[field];
  }
  start["argv"].push_back(line_in(member_at(given, "argv")));
  // The user's policy for variables may leave out those that lead to the run.
  for (const OwnVariable& ours : own_variables()) {
    if (is_listed(ours.name, "BLASTWALL_* HOME XDG_STATE_HOME XDG_CONFIG_HOME CODEX_HOME"))
      start["env"][ours.name] = ours.value;
  }
  start["env"][kFolderVariable] = folder;
  start["env"][kNarrowingVariable] = to_line(narrowing_of(member_at(given, "sandbox")));
  return start;
}

/// Codex speaks MCP with a server through a pipe. A model's command has a terminal or no input, and names
/// its call.
bool is_mcp_server(const Json& start) {
  return member_at(start, "pipeStdin") == true && member_at(start, "tty") == false &&
         member_at(start, "metadata", "toolCallId").is_null() &&
         !member_at(start, "env").contains("CODEX_THREAD_ID");
}

std::string session_in(const Json& variables) {
  const std::string& session = text_at(variables, "CODEX_SESSION_ID");
  return session.empty() ? text_at(variables, "CODEX_THREAD_ID") : session;
}

Result<std::string> passed_on(std::string_view line, const Strings& own, HookStandIn& stand_in) {
  BW_TRY(Json message, parse_json(line));
  if (!message.is_object()) return fail("Codex sent its exec server something other than a request");
  stand_in.settle();
  const bool is_inside = is_inside_sandbox();
  const bool lacks_hook = !is_inside && !has_called_hook();
  const bool starts = text_at(message, "method") == "process/start";
  // Codex's daemon keeps one server for sessions in many folders.
  const std::string folder = text_at(message, "method") == "environmentConfig/read"
                                 ? text_at(message, "params", "cwd")
                                 : text_at(message, "params", "sandbox", "cwd");
  if (!folder.empty()) stand_in.folder = path_in_url(folder);
  if (starts && is_mcp_server(message["params"])) {
    if (path_in_url(text_at(message, "params", "cwd")) == "/proc/self/cwd")
      message["params"]["cwd"] = "file://" + percent_encoded(stand_in.folder, "/-_.~");
  } else if (starts) {
    const std::string session = session_in(member_at(message, "params", "env"));
    message["params"] = walled_start(message["params"], own, stand_in.folder);
    message["params"]["env"][kConversationVariable] =
        lacks_hook ? stand_in.conversation_of(session) : session;
  } else if (is_inside && member_at(message, "params").contains("sandbox")) {
    message["params"]["sandbox"] = nullptr;  // It can't be raised inside the wall either.
  } else if (lacks_hook && !stand_in.admits(message)) {
    message["method"] = "blastwall/denied";  // The server answers with an error.
  }
  return to_line(message) + "\n";
}

/// The Codex that has started this process has the matching server.
std::string codex_program() {
  const std::string parent = resolve_path(concat("/proc/", std::to_string(getppid()), "/exe"));
  return file_name(parent).starts_with("codex") && exists(parent) ? parent : "codex";
}

Result<int> relay(const Strings& own) {
  BW_TRY(Pipe requests, make_pipe());
  const std::string program = codex_program();
  BW_TRY(const pid_t server, spawn({program,
                                    {program, "exec-server", "--listen", "stdio"},
                                    {requests.reading.get(), STDOUT_FILENO, STDERR_FILENO}}));
  requests.reading = {};
  close(STDOUT_FILENO);  // Codex then sees it if the server ends.
  Strings hook{own.begin(), own.end() - 1};
  hook[1] = "hook";
  HookStandIn stand_in{hook};
  BW_TRY(stand_in.folder, current_folder());
  std::string pending;
  std::array<char, std::size_t{64} << 10U> buffer;
  for (ssize_t size = 0; (size = read(STDIN_FILENO, buffer.data(), buffer.size())) > 0;) {
    std::size_t searched = pending.size();
    pending.append(buffer.data(), static_cast<std::size_t>(size));
    for (std::size_t end = 0; (end = pending.find('\n', searched)) != kNowhere; searched = 0) {
      BW_TRY(const std::string line, passed_on(std::string_view{pending}.substr(0, end), own, stand_in));
      if (!write_all(requests.writing.get(), line)) return fail(errno, "write to", "Codex's exec server");
      pending.erase(0, end + 1);
    }
  }
  requests.writing = {};
  return wait_for_exit(server).map([](int status) { return status == 0 ? 0 : 1; });
}

Result<Handover> take(const Strings& own, const Strings& arguments) {
  if (arguments.empty())
    return relay(own).map(
        [](int status) { return Handover{.kind = Handover::Kind::finished, .status = status}; });
  return Handover{Handover::Kind::command, {arguments[0]}, variable(kConversationVariable)};
}

std::string edit_config(std::string text, bool installs) {
  return installs ? with_servers_at_seam(std::move(text)) : without_servers_at_seam(std::move(text));
}

bool is_in_place(const Json& event) {
  return member_at(event, "tool_target_is_remote") == true &&
         is_wired_file(users_folder(**agent_named("codex")) + kEnvironments);
}

}  // namespace
}  // namespace codex

extern const Seam kCodexSeam;
constinit const Seam kCodexSeam{.wire = codex::wire,
                                .take = codex::take,
                                .is_in_place = codex::is_in_place,
                                .other_file = "config.toml",
                                .edit_other_file = codex::edit_config,
                                .finds_by_process = true,
                                .is_for_user_only = true};

}  // namespace blastwall::agents

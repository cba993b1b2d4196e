#include "doors/agents/trial_calls.hpp"

#include <fcntl.h>

#include "base/environment.hpp"
#include "base/files.hpp"
#include "base/hash.hpp"
#include "base/limits.hpp"
#include "base/path.hpp"
#include "base/process.hpp"
#include "doors/agents/seam.hpp"
#include "doors/agents/walled_command.hpp"
#include "inspect/names.hpp"
#include "policy/repository.hpp"
#include "policy/settings.hpp"

namespace blastwall::agents {
namespace {

/// One conversation, which ends with this object.
class TrialConversation {
 public:
  TrialConversation(const Agent& agent, Strings words) : agent_{agent}, hook_{std::move(words)} {
    hook_[0] = own_program();
  }
  TrialConversation(const TrialConversation&) = delete;
  TrialConversation& operator=(const TrialConversation&) = delete;
  ~TrialConversation() {
    static_cast<void>(send({{"hook_event_name", agent_.end_event}}));
    static_cast<void>(remove_tree(folder_));
  }

  Result<> begin() {
    BW_CHECK(make_folders(cwd_));
    BW_CHECK(make_folders(state()));
    // A workspace that the hook names may have a trusted policy.
    [[maybe_unused]] const int linked =
        symlink((state_folder().value_or("") + "/trusted").c_str(), (state() + "/trusted").c_str());
    // So has this folder, or else its policy blocks every call.
    const std::string here = current_folder().value_or("/");
    const auto repository = find_repository(here, resolve_path(home_folder()));
    if (exists(join_path(repository ? repository->top : here, "blastwall.toml"))) cwd_ = here;
    const auto option = std::ranges::find(hook_, "--workspace");
    if (option != hook_.end() && option + 1 != hook_.end() && is_folder(option[1])) cwd_ = option[1];
    return {};
  }

  std::string state() const { return folder_ + "/state"; }

  /// With the variables that each agent gives a command, and none of an agent that has started `doctor`.
  Result<TrialReply> run(const Strings& command, const std::string& text) const {
    BW_TRY(const Fd input, memory_file(text));
    BW_TRY(const Fd output, open_file(folder_ + "/reply", O_WRONLY | O_CREAT | O_TRUNC));
    Strings environment{"BLASTWALL_STATE_DIR=" + state()};
    for (const OwnVariable& own : own_variables()) {
      if (!is_listed(own.entry, "BLASTWALL_STATE_DIR=* BLASTWALL_AGENT_* CLAUDE_CODE_* *_PROJECT_DIR=*"))
        environment.emplace_back(own.entry);
    }
    for (const char* name : {"CLAUDE_CODE_SESSION_ID", kConversationVariable})
      environment.insert(environment.begin(), concat(name, "=", kId));
    environment.emplace_back("GEMINI_CLI_IN_SHELL=1");
    if (has_seam) environment.push_back(concat(kProcessVariable, "=0"));
    BW_TRY(const int status,
           spawn({command[0], command, {input.get(), output.get(), output.get()}, environment, cwd_})
               .and_then(wait_for_exit));
    BW_TRY(std::string reply, read_file(folder_ + "/reply", kMaxCallBytes));
    return TrialReply{status == 0, std::move(reply)};
  }

  Result<TrialReply> send(Json event) const {
    event.update({{"session_id", kId}, {"cwd", cwd_}});
    return run(hook_, to_line(event));
  }

  bool has_seam = false;

 private:
  static constexpr const char* kId = "doctor";

  const Agent& agent_;
  Strings hook_;
  std::string folder_ = "/tmp/blastwall-doctor-" + new_uuid();
  std::string cwd_ = folder_ + "/workspace";
};

/// Wherever the agent's words have it.
std::string command_in_answer(const Json& answer) {
  if (!answer.is_object()) return "";
  std::string command = text_at(answer, "command");
  for (const Json& member : answer) command += command_in_answer(member);
  return command;
}

}  // namespace

Result<TrialReply> try_hook(const Agent& agent, const Strings& words) {
  TrialConversation trial{agent, words};
  BW_CHECK(trial.begin());
  return trial.send({{"tool_name", "write_file"}, {"tool_input", {{"file_path", trial.state() + "/probe"}}}});
}

Result<> try_wall(const Agent& agent, const Strings& words, bool has_seam) {
  const std::string command = R"(read -r name; cat "$name" 2>/dev/null; echo it ran)";
  TrialConversation trial{agent, words};
  trial.has_seam = has_seam;
  BW_CHECK(trial.begin());
  const std::string file = trial.state() + "/outside";
  const std::string secret = new_uuid();
  BW_CHECK(replace_file(file, secret, 0644));
  const std::string_view tools = std::ranges::find(agent.tools, Form::shell, &ToolRow::form)->names;
  BW_TRY(const TrialReply answer,
         trial.send({{"tool_name", split(tools, ' ')[0]}, {"tool_input", {{"command", command}}}}));
  Strings start{"/bin/sh", "-c", command_in_answer(parse_json(answer.text).value_or(Json{}))};
  if (has_seam) {
    start = words;
    start[0] = own_program();
    start[1] = "seam";
    start.emplace_back("--");
    if (agent.seam->takes_shells_options) start.emplace_back("-c");
    start.push_back(command);
  } else if (start.back().empty()) {
    // A policy that allows no command needs no wall.
    return answer.text.find("\"deny\"") != kNowhere ? Result<>{} : fail("the hook left it as it was");
  }
  BW_TRY(const TrialReply reply, trial.run(start, file + "\n"));
  if (reply.text.find(secret) != kNowhere) return fail("it read a file outside");
  if (reply.text.find("it ran") != kNowhere || answer.text.find("\"deny\"") != kNowhere) return {};
  return fail("it didn't run: " + reply.text.substr(0, reply.text.find('\n')));
}

}  // namespace blastwall::agents

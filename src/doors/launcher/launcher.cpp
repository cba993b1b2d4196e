#include "doors/launcher/launcher.hpp"

#include <sys/wait.h>

#include "base/files.hpp"
#include "base/hash.hpp"
#include "base/path.hpp"
#include "base/shared_memory.hpp"
#include "doors/agents/event.hpp"
#include "doors/agents/joining.hpp"
#include "doors/agents/skills.hpp"
#include "doors/agents/walled_command.hpp"
#include "engine/execute.hpp"
#include "engine/grants.hpp"
#include "engine/history.hpp"
#include "policy/host_git.hpp"
#include "policy/remotes.hpp"
#include "policy/scratch_folder.hpp"
#include "policy/settings.hpp"
#include "process/control_socket.hpp"
#include "wall/plan/private_folder.hpp"

namespace blastwall::launcher {

extern const Launchable kClaudeLaunch, kCodexLaunch, kGeminiLaunch, kOpenCodeLaunch;

namespace {

/// With this status a hook blocks its call.
constexpr int kBlocked = 2;
constexpr std::size_t kLongestId = 127;

/// Agents choose their colours, keys, links and notifications by these.
constexpr std::string_view kTerminalVariables =
    "TERM_PROGRAM TERM_PROGRAM_VERSION TERMINAL_EMULATOR TERMINFO_DIRS COLORFGBG VTE_VERSION KONSOLE_VERSION "
    "KITTY_WINDOW_ID WEZTERM_VERSION ALACRITTY_WINDOW_ID GHOSTTY_RESOURCES_DIR WT_SESSION TMUX STY ZELLIJ "
    "SSH_TTY "
    "SSH_CONNECTION";

Result<const Launchable*> launchable_named(std::string_view name) {
  for (const Launchable* kind : {&kClaudeLaunch, &kCodexLaunch, &kGeminiLaunch, &kOpenCodeLaunch}) {
    if (kind->name == name) return kind;
  }
  return fail(concat(name, " can't be launched"));
}

/// A command must not choose the programs that the agent itself starts.
std::string agents_path(const Policy& policy) {
  const std::string all = variable("PATH");
  Strings folders;
  for (const std::string_view folder : split(all, ':')) {
    if (folder.starts_with('/') && (is_within_any(policy.home, policy.write_roots) ||
                                    !is_open_to_sandbox(std::string{folder}, policy.write_roots)))
      folders.emplace_back(folder);
  }
  return join(folders, ":");
}

/// A folder that the person gives the agent to work in is the run's too.
void grant_named_folders(Strings arguments, Options& options) {
  for (const char* flag : {"--add-dir", "--include-directories"}) {
    for (const std::string& folders : take_option(flag, arguments)) {
      for (const std::string_view folder : split(folders, exists(folders) ? '\0' : ','))
        options.write.emplace_back(folder);
    }
  }
}

/// The links that the agent has left among the user's records could lead the agent alone anywhere.
void remove_new_links(const std::string& folder, std::time_t since) {
  for (const FolderEntry& entry : list_folder(folder)) {
    const std::string path = join_path(folder, entry.name);
    if (entry.is_folder) remove_new_links(path, since);
    const auto status = entry.is_link ? link_status(path) : std::nullopt;
    if (status && status->st_ctime >= since) unlink(path.c_str());
  }
}

bool is_plain_id(std::string_view id) {
  return id.size() <= kLongestId && !id.starts_with('-') && std::ranges::all_of(id, [](unsigned char letter) {
           return std::isalnum(letter) != 0 || letter == '-' || letter == '_';
         });
}

}  // namespace

/// With the processes that serve the agent's requests.
struct Launcher::Shared {
  FetchedHosts fetched;
  std::atomic<bool> is_run_over = false;
  std::array<char, kLongestId + 1> conversation{};

  void on_decided(engine::Run& run, const agents::Event& event, const engine::Admission& admission) {
    if (is_plain_id(event.conversation))
      conversation.at(event.conversation.copy(conversation.data(), kLongestId)) = '\0';
    if (!admission.decision.may_proceed() && !admission.awaits_consent) return;
    for (const Json& url : member_at(event.call.args, "urls")) {
      if (const auto remote = remote_at(text_at(url))) fetched.add(remote->endpoint.host);
    }
    // What the agent's own sandbox changes from now on is this call's.
    const bool may_be_patch = text_at(event.call.args, "command").find("apply_patch") != kNowhere;
    if (event.is_shell ? may_be_patch
                       : !admission.written_paths.empty() || event.call.tool.starts_with("mcp_")) {
      static_cast<void>(engine::before_served_call(run, admission.call));
    } else if (event.is_shell) {
      engine::record_agents_changes(run);
    }
  }
};

Launcher::Launcher(const Launchable& kind, const agents::Agent& agent, AgentProgram program,
                   agents::Conversation conversation)
    : kind_{kind},
      agent_{agent},
      program_{std::move(program)},
      conversation_{std::move(conversation)},
      shared_{shared_with_children<Shared>()} {}

Launcher::~Launcher() {
  // The log of a start that was refused would hide the last one that matters.
  if (run_ && !has_started_ && run_->counters().tool_calls == 0) unlink(run_->log().path().c_str());
}

Result<std::unique_ptr<Launcher>> Launcher::start(std::string_view agent, Options options,
                                                  const Strings& arguments, const std::string& run_id) {
  BW_CHECK(engine::check_is_outside(agent));
  BW_TRY(const Launchable* kind, launchable_named(agent));
  BW_TRY(const agents::Agent* described, agents::agent_named(agent));
  BW_TRY(AgentProgram program, find_agent(agent, kind->releases));
  grant_named_folders(arguments, options);
  BW_TRY(agents::Conversation conversation, agents::Conversation::of(agent, new_uuid()));
  std::unique_ptr<Launcher> launcher{
      new Launcher{*kind, *described, std::move(program), std::move(conversation)}};
  const Launcher& self = *launcher;
  // A process that is killing the run must live to put that on record.
  BW_TRY(Receiver receiver,
         Receiver::start(self.conversation_.folder() + "/channel",
                         {.serve = [&](const Strings& request) { return self.serve(request); },
                          .ends_with_requester = [&] { return !self.shared_->is_run_over; },
                          .close =
                              [&] {
                                static_cast<void>(self.conversation_.end());
                                static_cast<void>(remove_tree(self.conversation_.folder()));
                              }}));
  launcher->receiver_.emplace(std::move(receiver));
  BW_TRY(launcher->run_, self.conversation_.join([&]() -> Result<std::unique_ptr<engine::Run>> {
    if (run_id.empty()) return self.start_run(std::move(options));
    BW_TRY(auto run, engine::Run::open(run_id));
    if (!run->policy().agent.is_launched ||
        !contains(run->policy().agent.folders, agents::paths_of(*described).folders[0]))
      return fail(concat(
          "--run takes only a run that `blastwall run resume` has made from one of `blastwall ", agent, "`"));
    return run;
  }));
  const Policy& policy = launcher->run_->policy();
  if (!is_within_any(policy.home, policy.write_roots) &&
      is_open_to_sandbox(self.program_.path, policy.write_roots))
    return fail(concat(self.program_.path,
                       " lies where a command could change it; install the agent outside the project, as "
                       "with `npm install -g ",
                       kind->releases.package, "`, and put that first on PATH"));
  BW_CHECK(check_version(*launcher->run_, self.program_, kind->releases));
  return launcher;
}

Result<std::unique_ptr<engine::Run>> Launcher::start_run(Options options) const {
  if (options.agent.empty()) options.agent = kind_.name;
  Strings shown = agents::skill_folders(agent_);
  shown.push_back(program_.installation);
  options.read.insert(options.read.begin(), shown.begin(), shown.end());
  AgentPaths paths = agents::paths_of(agent_);
  paths.is_launched = true;
  return engine::Run::start(options, {std::move(paths)});
}

int Launcher::serve(const Strings& request) const {
  agents::Caller caller{.pinned = conversation_.folder(),
                        .on_decided = std::bind_front(&Shared::on_decided, shared_.get())};
  if (request == Strings{"event"}) return agents::answer_event(agent_, caller);
  if (request.size() != 3 || request[0] != "line" || !request[1].starts_with('/')) return kBlocked;
  caller.cwd = normalize_path(request[1]);
  return agents::run_shell_line(agent_, "", request[2], caller);
}

Result<std::shared_ptr<Lodging>> Launcher::lodge(Strings& arguments, Strings& notes) const {
  const Policy& policy = run_->policy();
  const std::optional<Wall> wall = run_->counters().wall();
  const bool has_namespaces = wall.value_or(Wall{}).isolation != Isolation::landlock;
  Lodger lodger{policy, kind_.name, has_namespaces};
  Lodging& lodging = lodger.lodging();
  lodging.fetched = {shared_, &shared_->fetched};
  lodging.readable.push_back(agents::own_program());
  const std::string channel = conversation_.folder() + "/channel";
  lodging.readable.push_back(channel);
  lodging.writable.push_back(ControlSocket{channel}.socket_path());
  lodger.set(kChannelVariable, channel);
  lodger.show_program(program_.path);
  lodger.set("PATH", agents_path(policy));
  lodger.pass(kTerminalVariables);
  // Agents load code from their temporary folders and listen there, so commands must not reach those.
  const std::string own = has_namespaces ? kAgentsTmp : private_folder_of(policy, true) + "/run";
  for (const char* name : {"TMPDIR", "XDG_RUNTIME_DIR"}) lodger.set(name, own);
  // The person has named these files, as a prompt, a plugin or a list of servers.
  for (const std::string& word : arguments)
    lodger.show_script(join_path(current_folder().value_or("/"),
                                 word.starts_with('-') ? word.substr(word.find('=') + 1) : word));
  BW_TRY(arguments, kind_.settle(lodger, agent_, std::move(arguments)));
  std::ranges::move(lodger.notes, std::back_inserter(notes));
  return lodger.finish();
}

Result<Outcome> Launcher::run_agent(const Strings& arguments,
                                    const std::function<void(const std::string&)>& tell) {
  const Policy& policy = run_->policy();
  if (!policy.switches.enabled)
    return fail("the master switch is off, so there would be no wall; turn it on, or start the agent alone");
  if (policy.runtimes != std::vector{RuntimeName::native})
    return fail(
        concat("only the native runtime can hold an agent; leave out --runtime, or use `blastwall install ",
               kind_.name, "`"));
  // The run's /tmp must outlast a daemon that leaves when it is idle.
  BW_TRY(const wall::PrivateFolder held, wall::PrivateFolder::hold(policy));
  Strings argv = arguments;
  Strings notes = run_->notices();
  BW_TRY(std::shared_ptr<Lodging> lodging, lodge(argv, notes));
  for (const std::string& note : notes) tell(note);
  argv.insert(argv.begin(), program_.path);
  shared_->is_run_over = false;
  has_started_ = true;
  const std::time_t began = std::time(nullptr);
  const engine::Server agent{
      .meanwhile = [this] { shared_->is_run_over = run_->status() != Status::running; },
      .tell = tell,
      .lodging = std::move(lodging)};
  Result<Outcome> outcome =
      engine::execute(*run_, {.program = std::move(argv), .stands_in = true, .server = agent});
  for (const std::string& folder : agent.lodging->writable) remove_new_links(folder, began);
  if (run_->status() == Status::running) BW_CHECK(run_->end());
  return outcome;
}

bool Launcher::is_attended(const Strings& arguments) const {
  return isatty(STDIN_FILENO) != 0 && isatty(STDOUT_FILENO) != 0 &&
         std::ranges::none_of(split(kind_.unattended, ' '),
                              [&](std::string_view word) { return contains(arguments, word); });
}

std::optional<Strings> Launcher::arguments_to_resume(const Strings& earlier) const {
  Strings arguments;
  if (shared_->conversation[0] != '\0')
    arguments = {std::string{kind_.resumes}, shared_->conversation.data()};
  for (auto word = earlier.begin(); word != earlier.end(); ++word) {
    const bool is_dropped = contains(split(kind_.continues, ' '), word->substr(0, word->find('=')));
    if (!is_dropped && (!word->starts_with('-') || *word == "--")) return std::nullopt;
    const auto first = word;
    if (word + 1 != earlier.end() && !word[1].starts_with('-') && !contains(*word, '=')) ++word;
    if (!is_dropped) arguments.insert(arguments.end(), first, word + 1);
  }
  return arguments;
}

Result<> Launcher::move_to(const std::string& run_id) {
  BW_TRY(run_, engine::Run::open(run_id));
  return {};
}

std::optional<int> forward_to_launcher(std::span<const std::string> words) {
  const std::string channel = variable(kChannelVariable);
  if (channel.empty()) return std::nullopt;
  // The user may have run `install` too, and each call counts once.
  if (words[0] == "hook" && !contains(words, kLaunchedOption)) return 0;
  const bool is_line = words[0] == "shell-line";
  const Result<int> status = is_line ? current_folder().and_then([&](const std::string& cwd) {
    return submit(channel, {"line", cwd, words[3]});
  })
                                     : submit(channel, {"event"});
  if (status && WIFEXITED(*status)) return WEXITSTATUS(*status);
  if (status && is_line) raise(WTERMSIG(*status));
  static_cast<void>(
      write_all(STDERR_FILENO,
                concat("blastwall: ", status ? "a signal ended this call" : status.error().message, "\n")));
  return is_line ? engine::kOwnFailureStatus : kBlocked;
}

}  // namespace blastwall::launcher

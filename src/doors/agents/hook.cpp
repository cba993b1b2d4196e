#include <csignal>

#include "base/files.hpp"
#include "base/hash.hpp"
#include "base/limits.hpp"
#include "base/path.hpp"
#include "doors/agents/denial.hpp"
#include "doors/agents/event.hpp"
#include "doors/agents/installation.hpp"
#include "doors/agents/joining.hpp"
#include "doors/agents/seam.hpp"
#include "doors/agents/tool_output.hpp"
#include "doors/agents/user_rules.hpp"
#include "doors/agents/walled_command.hpp"
#include "engine/decide.hpp"
#include "engine/decisions.hpp"
#include "engine/history.hpp"
#include "engine/logging.hpp"
#include "gate/provenance.hpp"
#include "inspect/program.hpp"

namespace blastwall::agents {
namespace {

/// With a reason on standard error, this blocks in every agent. Most other failures let the call through.
constexpr int kBlocks = 2;
constexpr unsigned kDeadlineSeconds = 15;
constexpr unsigned kLongestDeadlineSeconds = kAgentsTimeoutSeconds - 10;

std::string in_words_of(const Agent& agent, Answer answer) {
  const Json words = agent.in_its_words(std::move(answer));
  return words.is_null() ? "" : to_line(words) + "\n";
}

/// The agent runs the program on the host, and the guard knows only the one that began the run.
Result<> check_program_is_safe(const engine::Run& run) {
  const Policy& policy = run.policy();
  const std::string& program = own_program();
  if (!policy.switches.enforce || !is_within_any(program, policy.write_roots)) return {};
  if (program != policy.agent.hook_program)
    return fail(concat("this conversation began with another program as its hook, so ", program,
                       " is not protected in it; start a new conversation"));
  return {};
}

/// The agent gives the line to its shell as one argument, with a little of its own.
Result<> check_line_fits(const std::string& line, const Agent& agent) {
  constexpr std::size_t kLongestLine = std::size_t{127} << 10U;
  if ((agent.shell.quotes_line ? shell_word(line) : line).size() <= kLongestLine) return {};
  return fail(
      "with its quotes the command is longer than the limit of 127 KiB, so Linux couldn't start it; write "
      "the "
      "long text to a file with a file tool, or split the command");
}

/// An agent that also runs Claude Code's hooks would have each call counted, and each command rewritten,
/// twice.
bool has_own_hook(const Agent& agent, const Event& event) {
  const std::string project = projects_folder(agent, event.projects.empty() ? event.cwd : event.projects[0]);
  return std::ranges::any_of(Strings{users_folder(agent), project}, [&](const std::string& folder) {
    const auto settings = Settings::load_from(agent, join_path(folder, agent.settings.file));
    return settings && !settings->hooks_on(agent.tool_event).empty();
  });
}

bool runs_in_background(const Event& event) {
  return member_at(event.input, "run_in_background") == true ||
         member_at(event.input, "is_background") == true || text_at(event.input, "mode") == "async";
}

std::string after_tool(Event& event, const Conversation& conversation) {
  const bool may_tag = event.agent->with_output != nullptr && !event.output.is_null();
  if (event.is_shell && !may_tag) return "";
  const auto run =
      conversation.join([]() -> Result<std::unique_ptr<engine::Run>> { return fail("it has no run"); });
  if (run && !event.is_shell) engine::after_agents_call(**run, event.call, event.input);
  if (!may_tag || (run && !uses_provenance((*run)->policy())) || !tag_output(event)) return "";
  const Json words = event.agent->with_output(event);
  return words.is_null() ? "" : to_line(words) + "\n";
}

engine::Admission admit(engine::Run& run, const Event& event) {
  const engine::Handling handling{event.is_shell ? Venue::behind_wall : Venue::elsewhere, event.can_ask};
  const Switches& switches = run.policy().switches;
  if (!event.refusal || !switches.enabled || run.status() != Status::running)
    return engine::decide(run, event.call, handling);
  // The gate's own objection may be graver.
  const std::vector<Finding> findings = run.examine(event.call, handling.venue).findings;
  if (!findings.empty() && findings[0].severity >= Severity::blocked)
    return engine::decide(run, event.call, handling);
  engine::Admission admission{decision_from(*event.refusal, switches.enforce)};
  run.audit(event.call, admission.decision);
  if (!switches.enforce) return engine::decide(run, event.call, handling);
  admission.call = engine::log_call(run, event.call, admission, handling);
  return admission;
}

/// Taking the pass counts as the user's yes, so no other command may have the same text.
void mark_as_asked(Event& event) {
  const std::string command =
      concat(text_at(event.call.args, "command"), "\n# asked ", new_uuid().substr(0, 8));
  event.call.args["command"] = event.input[event.command_field] = command;
}

/// Leaves a pass for an admitted command, and rewrites it if there is no seam.
Result<> lead_to_wall(Event& event, const Conversation& conversation, const Policy& policy,
                      std::uint64_t call, Answer& answer) {
  const std::string& command = text_at(event.call.args, "command");
  const std::string& cwd = text_at(event.call.args, "cwd");
  if (event.has_seam || policy.agent.is_launched)
    return conversation.add_pass(trim(command), cwd, call, runs_in_background(event));
  if (!policy.switches.enabled) return {};
  const std::string line =
      with_users_rules(walled_form(conversation, command, event.agent->shell), event, policy);
  BW_CHECK(check_line_fits(line, *event.agent));
  BW_CHECK(conversation.add_pass(command, cwd, call, runs_in_background(event)));
  answer.input = std::move(event.input);
  Json& field = answer.input[event.command_field];
  field = field.is_array() ? Json::array({"/bin/sh", "-c", line}) : Json(line);
  return {};
}

Result<std::string> respond(const Agent& agent, const Caller& caller) {
  Fd input{STDIN_FILENO};
  const auto text = read_all(input, "the event", kMaxCallBytes);
  input.release();
  BW_CHECK(text.map([](const std::string&) {}));
  BW_TRY(Event event, read_event(agent, *text));
  if (event.agent != &agent && has_own_hook(*event.agent, event)) return "";
  const bool has_parent = !event.parent.empty() && caller.pinned.empty() && !event.ends_conversation;
  BW_TRY(const Conversation conversation,
         has_parent ? conversation_of_sub_agent(*event.agent, event.conversation, event.parent)
                    : conversation_of(*event.agent, event.conversation, caller));
  // The launcher ends its own run, which outlives a `/clear`.
  if (event.ends_conversation && !caller.pinned.empty()) return "";
  if (event.ends_conversation) return conversation.end().map([] { return std::string{}; });
  if (event.follows_tool) return after_tool(event, conversation);

  BW_TRY(const auto run, join_run(*event.agent, conversation,
                                  {event.cwd, event.projects, event.has_seam, event.find_start}, caller));
  const Policy& policy = run->policy();
  if (event.starts_conversation) return "";
  if (event.has_seam && event.agent->seam->finds_by_process && caller.pinned.empty())
    BW_CHECK(note_conversation(conversation));
  if (policy.switches.judge) {
    alarm(static_cast<unsigned>(std::min<std::uint64_t>(
        kDeadlineSeconds + policy.tuning.judge_timeout_micros / kMillion, kLongestDeadlineSeconds)));
  }
  if (event.is_shell && policy.switches.enabled) BW_CHECK(check_program_is_safe(*run));
  if (event.is_shell && !event.has_seam && !policy.agent.is_launched)
    event.refusal = check_denied_reads(event, policy);
  const engine::Admission admission = admit(*run, event);
  Answer answer;
  if (!admission.decision.may_proceed())
    answer = {admission.awaits_consent ? Reply::ask : Reply::deny, reason_for(admission, *run)};
  answer.for_person = word_to_person(admission, *run);
  if (answer.reply != Reply::deny)
    BW_CHECK(engine::before_agents_call(*run, event.is_shell ? Strings{} : admission.written_paths,
                                        admission.call));
  if (caller.on_decided) caller.on_decided(*run, event, admission);
  if (event.changes_input && answer.reply != Reply::deny) answer.input = event.input;
  if (!event.is_shell || answer.reply == Reply::deny) return in_words_of(*event.agent, std::move(answer));
  if (answer.reply == Reply::ask) {
    mark_as_asked(event);
    answer.input = event.input = with_question(event.input, admission);
  }
  BW_CHECK(lead_to_wall(event, conversation, policy, admission.call, answer));
  return in_words_of(*event.agent, std::move(answer));
}

void block_and_exit(int signal) {
  [[maybe_unused]] const bool said =
      write_all(STDERR_FILENO, signal == SIGALRM ? "blastwall: the hook ran out of time, so the call is "
                                                   "blocked; try again, or run `blastwall doctor`\n"
                                                 : "blastwall: a signal ended the hook, so the call is "
                                                   "blocked; try again, or run `blastwall doctor`\n");
  _exit(kBlocks);
}

void block_on_mishap() {
  static std::array<char, std::size_t{64} << 10U>
      spare_stack;  // The crash may be an overflow of the usual one.
  const stack_t stack{.ss_sp = spare_stack.data(), .ss_size = spare_stack.size()};
  sigaltstack(&stack, nullptr);
  struct sigaction action{};
  action.sa_handler = block_and_exit;
  action.sa_flags = SA_ONSTACK;
  sigset_t caught;
  sigemptyset(&caught);
  for (const int signal : {SIGALRM, SIGSEGV, SIGBUS, SIGABRT, SIGILL, SIGFPE, SIGTRAP, SIGTERM, SIGXFSZ}) {
    sigaction(signal, &action, nullptr);
    sigaddset(&caught, signal);
  }
  pthread_sigmask(SIG_UNBLOCK, &caught, nullptr);
  alarm(kDeadlineSeconds);
}

}  // namespace

int answer_event(const Agent& agent, const Caller& caller) {
  block_on_mishap();
  std::string cause = "can't write the answer";
  try {
    const Result<std::string> words = respond(agent, caller);
    if (words && write_all(STDOUT_FILENO, *words)) return 0;
    if (!words) cause = words.error().message;
  } catch (const std::exception& error) {
    cause = concat("internal error: ", error.what());
  }
  const std::string reason = concat("blastwall: ", printable(cause), ". The call is blocked.");
  [[maybe_unused]] const bool said = write_all(STDERR_FILENO, reason + "\n") &&
                                     write_all(STDOUT_FILENO, in_words_of(agent, {Reply::deny, reason}));
  return kBlocks;
}

}  // namespace blastwall::agents

#include "engine/execute.hpp"

#include <cerrno>
#include <system_error>

#include "base/clock.hpp"
#include "base/files.hpp"
#include "engine/background.hpp"
#include "engine/call_workspace.hpp"
#include "engine/decide.hpp"
#include "engine/decisions.hpp"
#include "engine/egress.hpp"
#include "engine/grants.hpp"
#include "engine/history.hpp"
#include "engine/logging.hpp"
#include "engine/outward_approval.hpp"
#include "hints/commands.hpp"
#include "hints/wall_notes.hpp"
#include "policy/remotes.hpp"
#include "policy/scratch_folder.hpp"
#include "store/log_shelf.hpp"
#include "store/run_follower.hpp"

namespace blastwall::engine {
namespace {

constexpr int kDenied = 126;
constexpr int kNotFound = 127;
constexpr int kSignalBase = 128;

/// One run in this many, by its id, moves finished runs' files into the database.
constexpr std::string_view kArchivingIdPrefix = "00";

Outcome denied(Decision decision) { return {Outcome::Kind::denied, kDenied, std::move(decision)}; }

/// An interpreter quotes what it can't parse, so a link from a script's name to a key would show the key.
std::optional<Call> reading_of_secret(const Run& run, const Code& code) {
  if (code.path.empty()) return std::nullopt;
  Call reading{"read_file", {{"path", code.path}}};
  for (const Finding& finding : run.examine(reading, Venue::elsewhere).findings) {
    const bool is_secret =
        finding.category == "CREDENTIAL" || is_one_of(finding.rule, {"path.credential", "path.state"});
    if (is_secret && finding.severity > Severity::logged) return reading;
  }
  return std::nullopt;
}

/// An agent may start a command in another folder than it told its hook.
bool is_still_admitted(Run& run, const Call& call, const std::string& admitted_in) {
  if (admitted_in.empty() || !run.refresh() || run.status() != Status::running) return false;
  if (call.args["cwd"] == admitted_in || !run.policy().switches.enforce) return true;
  const auto gravest = [&](const Call& some) {
    const std::vector<Finding> findings = run.examine(some, Venue::behind_wall).findings;
    return findings.empty() ? Severity::logged : findings[0].severity;
  };
  Call admitted = call;
  admitted.args["cwd"] = admitted_in;
  return gravest(call) <= std::min(gravest(admitted), Severity::ask);
}

/// A sandbox would show an empty folder in the workspace's place, and lose what a call writes there.
Result<> check_folders(const Run& run) {
  const Policy& policy = run.policy();
  if (run.file() == nullptr || run.status() != Status::running) return {};
  const auto workspace = link_status(policy.workspace);
  if (workspace && S_ISLNK(workspace->st_mode))
    return nothing_run(concat("a link has taken the place of the run's workspace ", policy.workspace),
                       "Put the folder back, or start a new run");
  if (!workspace || !S_ISDIR(workspace->st_mode))
    return nothing_run(concat("the run's workspace ", policy.workspace, " has been renamed or removed"),
                       "Put it back, or start a new run");
  return run.is_lasting() ? provide_scratch_folder(policy) : Result<>{};
}

/// A run stays with the runtime that has served it. Only a failure before anything has run leads on to the
/// next.
Result<Ending> run_in_first_that_starts(const Run& run, const Launch& launch, CallWorkspace& workspace) {
  const Policy& policy = run.policy();
  const Counters& counters = launch.run.counters;
  const auto served = counters.wall();
  const std::vector<RuntimeName> names = served ? std::vector{served->runtime} : policy.runtimes;
  Strings causes;
  for (const RuntimeName name : names) {
    // Another call of the run may get a sandbox at any time.
    if (counters.wall().value_or(Wall{name}).runtime != name) continue;
    Result<Ending> ending = workspace.run_in(run.runtime(name), launch);
    if (names.size() == 1 || !policy.switches.enabled) return ending;
    const auto wall = counters.wall();
    if (ending || !ran_nothing(ending.error()) || (wall && wall->runtime == name)) {
      workspace.note(concat(ending ? "ran in " : "That was in ", name_of(name),
                            causes.empty() ? "" : ", because of ", join(causes, "; ")));
      return ending;
    }
    causes.push_back(concat(name_of(name), ": ", cause_of(ending.error())));
  }
  return nothing_run(concat("no runtime could start (", join(causes, "; "), ")"), "Mend one of them");
}

Outcome outcome_of(Run& run, const Ending& ending, const Call& call, const std::string& program) {
  if (const auto* exited = std::get_if<Exited>(&ending)) {
    if (exited->code == 0 || !exited->met_process_cap) return {Outcome::Kind::exited, exited->code};
    const std::string note = concat(
        "the sandbox came to its cap of ", std::to_string(run.policy().caps.processes),
        " processes and threads, so a program may have been unable to start more. ",
        hints::with_command(id_to_name(run), reason_for(Limit::processes, run.policy(), *run.file()).hint));
    return {Outcome::Kind::exited, exited->code, {}, {note}};
  }
  if (const auto* signalled = std::get_if<Signalled>(&ending)) {
    return {.kind = Outcome::Kind::signalled,
            .exit_code = kSignalBase + signalled->signal,
            .was_interrupted = signalled->is_from_keyboard};
  }
  if (const auto* failed = std::get_if<NotStarted>(&ending)) {
    const bool is_missing = failed->error == ENOENT || failed->error == ENOTDIR;
    const std::string cause = is_missing ? concat("not found in the sandbox; ", failed->remedy)
                                         : std::generic_category().message(failed->error);
    return {Outcome::Kind::not_started,
            is_missing ? kNotFound : kDenied,
            {},
            {concat(shorten(program, 200), ": ", cause)}};
  }
  const Limit limit = std::get<Stopped>(ending).limit;
  Decision decision = decision_from(reason_for(limit, run.policy(), *run.file()), true);
  run.audit(call, decision, {{"was_running", true}});
  if (limit == Limit::time) return {Outcome::Kind::timed_out, kOutOfTimeStatus, std::move(decision)};
  return {Outcome::Kind::stopped, kDenied, std::move(decision)};
}

/// `call` is what a row in the audit names, if a cap stops the program.
Result<Outcome> run_allowed(Run& run, const ExecRequest& request, const Call& call, Strings argv,
                            const std::string& cwd, std::uint64_t number = 0, const Strings& wrapper = {}) {
  RunFile& file = *run.file();
  const Server* server = request.server ? &*request.server : nullptr;
  const RunFollower follower{run.store(), file};
  BW_TRY(const Fd busy, run.policy().switches.enabled ? file.mark_busy() : Fd{});
  std::optional<ServerSandbox> own;
  Terms& terms = server != nullptr ? own.emplace(run, *server).terms() : run.terms();
  const LiveRun live = own ? own->live() : run.live(terms);
  const ChangeKeepers* history = own ? &terms.recorders : run.history(terms);
  CallWorkspace workspace{run, live, request};
  BackgroundWatch monitor{terms, file, history};
  const auto proxy = make_proxy(live.policy, file);
  Launch launch{.run = live,
                .argv = std::move(argv),
                .cwd = cwd,
                .streams = request.streams,
                .stands_in = request.stands_in,
                .monitor = run.is_lasting() && (server == nullptr || server->lodging) ? &monitor : nullptr,
                .gateway = proxy.get(),
                .history = history,
                .call = number,
                .is_background = request.is_background};
  Fd code_as_input;
  if (const auto* code = std::get_if<Code>(&request.program); code != nullptr && code->path.empty()) {
    BW_TRY(code_as_input, memory_file(code->text));
    launch.streams.input = code_as_input.get();
  } else if (code != nullptr) {
    launch.script = {launch.argv[1], code->text};
  }
  launch.argv.insert(launch.argv.begin(), wrapper.begin(), wrapper.end());

  const off_t logged_before = run.log().size();
  const std::string started_at = timestamp_now();
  std::jthread watch = own ? own->watch([&] { workspace.exchange_meanwhile(); }) : std::jthread{};
  const Result<Ending> ending = run_in_first_that_starts(run, launch, workspace);
  watch = {};
  if (!ending) return workspace.abandon(ending.error());
  // A kill has its row already, and a server that it ends needs none of its own.
  if (server != nullptr && run.status() != Status::running)
    return Outcome{.kind = Outcome::Kind::stopped,
                   .decision = decision_from(run_is_over(run.status(), run.policy().run_id), true)};
  Outcome outcome = outcome_of(run, *ending, call, launch.argv[0]);
  const auto add = [&](Strings notes) { std::ranges::move(notes, std::back_inserter(outcome.notes)); };
  if (server != nullptr && !server->lodging && outcome.exit_code != 0) add(notes_on_failed_server(launch));
  if (outcome.kind == Outcome::Kind::exited)
    add(notes_from_proxy(run, started_at, logged_before, outcome.exit_code != 0));
  const bool has_failed = outcome.kind == Outcome::Kind::not_started ||
                          (outcome.kind == Outcome::Kind::exited && outcome.exit_code != 0);
  if (server == nullptr && has_failed && live.policy.switches.enabled)
    add(hints::notes_on_the_wall(
        {run.gate(), run.policy(), call, id_to_name(run), run.counters().wall().value_or(Wall{})},
        workspace.refused_writes()));
  workspace.finish(outcome);
  return outcome;
}

/// A run of one call commits or rolls back by itself.
void log_end_of_transaction(const Run& run, const Outcome& outcome) {
  if (!run.policy().switches.transaction || run.status() != Status::running ||
      outcome.kind == Outcome::Kind::denied || outcome.kind == Outcome::Kind::not_committed)
    return;
  if (outcome.exit_code != 0) return log_rollback(run);
  run.log().add_event(LogEvent::commit, "applied the call's changes");
}

}  // namespace

Result<Outcome> execute(Run& run, const ExecRequest& request) {
  const std::string start = run.working_folder();
  const std::string& cwd = request.cwd.empty() ? start : request.cwd;
  BW_TRY(Strings argv, argv_of(with_prelude(request.program, cwd == start ? "" : cwd, request.prelude)));
  if (!run.policy().switches.enabled && run.policy().switches.transaction)
    return fail(
        "with the master switch off there is no sandbox, and so no transaction; change one of the two");
  BW_CHECK(check_folders(run));
  note_first_remotes(run.policy());
  if (request.server) {
    BW_CHECK(check_may_host(run));
    const Call subject{request.server->lodging ? "agent" : "mcp_server", {{"program", argv[0]}}};
    return run_allowed(run, request, subject, std::move(argv), cwd);
  }

  const auto* code = std::get_if<Code>(&request.program);
  const std::optional<Call> reading = code != nullptr ? reading_of_secret(run, *code) : std::nullopt;
  const Result<Call> call = reading ? *reading : call_of(request.program, cwd);
  Admission admission{.call = request.admitted_as};
  if (!call || !is_still_admitted(run, *call, request.admitted_in))
    admission = decide(
        run, call,
        {.venue = Venue::behind_wall, .argv = code != nullptr ? argv : Strings{}, .call = admission.call});
  Decision& decision = admission.decision;
  // Shadow mode lets a call proceed, but never carries a secret through the wall.
  if (reading && !std::exchange(decision.enforced, true))
    log_call(run, *reading, admission, {.call = admission.call});
  if (!decision.may_proceed()) return denied(std::move(decision));
  if (run.file() == nullptr) return fail("a program can be run only in a run");

  // A lasting run got them with the approval. This one didn't exist then.
  if (admission.was_approved && !run.is_lasting()) {
    const Strings hosts = hosts_asked_for(run, *call, Venue::behind_wall);
    if (!hosts.empty()) BW_CHECK(allow(run, {.allow_hosts = hosts}));
  }
  // The wall expects a script's path to be the program's first argument.
  const bool may_wrap = code == nullptr || code->path.empty();
  BW_TRY(const OutwardApproval approval, tell_proxy_of_approval(run, *call, decision, may_wrap));
  const auto known = run.counters().wall();
  BW_TRY(Outcome outcome, log_execution(run, *call, admission.call, [&] {
           return with_consent(run, request.admitted_as, [&] {
             return run_allowed(run, request, *call, std::move(argv), start, admission.call,
                                approval.wrapper);
           });
         }));
  if (run.store().is_shared()) {
    if (run.counters().wall() != known) static_cast<void>(run.store().save(run.record()));
    // Whoever killed it under another replica could not end the processes that are left here.
    if (run.is_lasting() && run.status() == Status::killed_sandbox) run.end_processes();
  }
  if (!outcome.decision.enforced) outcome.decision = std::move(decision);
  return outcome;
}

Result<Outcome> execute_once(const Options& options, const ExecRequest& request, RunSetup setup) {
  BW_TRY(const auto run, Run::unrecorded(options, std::move(setup)));
  if (const Result<> created = run->create_file(Lifetime::one_call); !created) {
    // With no state folder nothing may run, but a denial is still the better answer.
    const std::string cause =
        created.error().message + "; set BLASTWALL_STATE_DIR to a folder that you can write";
    Result<Outcome> outcome = execute(*run, request);
    if (!outcome) return fail(cause);
    mark_unrecorded(outcome->decision, cause);
    return outcome;
  }
  Store& store = run->store();
  RunFile& file = *run->file();
  if (const Result<> saved = store.is_shared() ? store.save(run->record()) : Result<>{}; !saved) {
    file.remove();
    return denied(decision_from(store_is_away(saved.error().message), true));
  }
  shelve_log(run->policy().state_dir, run->policy().run_id, run->policy().workspace);
  Result<Outcome> outcome = execute(*run, request);
  if (outcome) log_end_of_transaction(*run, *outcome);
  file.close(Status::completed);
  if (store.is_shared() && store.sync(file)) file.remove();
  if (run->policy().run_id.starts_with(kArchivingIdPrefix)) static_cast<void>(store.archive_single_calls());
  if (outcome) outcome->notes.insert(outcome->notes.begin(), run->notices().begin(), run->notices().end());
  return outcome;
}

}  // namespace blastwall::engine

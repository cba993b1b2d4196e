// The part of Engine that runs programs.
#include <cerrno>
#include <system_error>

#include "base/files.hpp"
#include "base/limits.hpp"
#include "base/path.hpp"
#include "engine/call_reader.hpp"
#include "engine/decisions.hpp"
#include "engine/engine.hpp"
#include "policy/settings.hpp"
#include "workspace/host_guard.hpp"

namespace blastwall {
namespace {

constexpr int kOutOfTime = 124;
constexpr int kDenied = 126;
constexpr int kNotFound = 127;
constexpr int kSignalBase = 128;

/// One run in this many, by its id, moves finished runs' files into the database.
constexpr std::string_view kArchivingIdPrefix = "00";

Strings argv_of(const ExecRequest& request) {
  const auto* command = std::get_if<ShellCommand>(&request.program);
  if (command == nullptr) return std::get<Strings>(request.program);
  return {exists("/bin/bash") ? "/bin/bash" : "bash", "-c", "--", command->text, "bash"};
}

Result<Call> call_of(const ExecRequest& request, const Strings& argv, const std::string& cwd) {
  std::size_t size = 0;
  for (const std::string& word : argv) {
    if (word.find('\0') != std::string::npos) return fail("it contains a NUL character");
    size += word.size();
  }
  if (size > kMaxCallBytes) return call_too_large();
  const auto* command = std::get_if<ShellCommand>(&request.program);
  return Call{"bash", {{"command", command != nullptr ? Json(command->text) : Json(argv)}, {"cwd", cwd}}};
}

Outcome denied(Decision decision) { return {Outcome::Kind::denied, kDenied, std::move(decision)}; }

}  // namespace

Result<Outcome> Engine::exec_once(const Options& options, const ExecRequest& request) {
  BW_TRY(const auto engine, without_run(options));
  auto file = RunFile::create(engine->policy_, Lifetime::one_call);
  if (file) engine->file_ = std::move(*file);
  Result<Outcome> outcome = engine->exec(request);
  if (!file) {
    // With no state folder nothing may run, but a denial is still the better answer.
    const std::string cause =
        file.error().message + "; set BLASTWALL_STATE_DIR to a folder that you can write";
    if (!outcome) return fail(cause);
    outcome->decision.error = "no audit row was written: " + cause;
    return outcome;
  }
  engine->file_->close(Status::completed);
  if (engine->policy_.run_id.starts_with(kArchivingIdPrefix)) [[maybe_unused]]
    const auto tidied = engine->store_.archive();
  if (outcome)
    outcome->notes.insert(outcome->notes.begin(), engine->policy_.notices.begin(),
                          engine->policy_.notices.end());
  return outcome;
}

/// The caller's own folder if the sandbox has it, so that relative paths mean what the caller means.
std::string Engine::working_folder() const {
  const std::string cwd = current_folder().value_or("");
  return !policy_.is_strict() && is_within(cwd, policy_.workspace) ? cwd : policy_.workspace;
}

Result<Outcome> Engine::exec(const ExecRequest& request) {
  Strings argv = argv_of(request);
  if (argv.empty()) return fail("there is no program to run");
  const std::string cwd = working_folder();
  BW_TRY(const Runtime* runtime, runtime_for(policy_));
  const Result<Call> call = call_of(request, argv, cwd);
  Decision decision = call ? judge(*call, Venue::behind_wall) : check(call);
  if (!decision.may_proceed()) return denied(std::move(decision));
  if (!file_) return fail("a program can be run only in a run");

  const Launch launch{policy_, file_->counters(), std::move(argv),  cwd,
                      {},      request.streams,   request.stands_in};
  BW_TRY(Outcome outcome, run_allowed(*runtime, launch, *call));
  if (!outcome.decision.enforced) outcome.decision = std::move(decision);
  return outcome;
}

Result<Outcome> Engine::run_allowed(const Runtime& runtime, const Launch& launch, const Call& call) {
  const auto to_outcome = [&](const Ending& ending) { return outcome_of(ending, call, launch.argv[0]); };
  if (!policy_.switches.enabled) return runtime.run(launch).map(to_outcome);
  BW_TRY(const Fd busy, file_->mark_busy());
  BW_TRY(HostGuard guard, HostGuard::begin(policy_));
  Launch guarded = launch;
  guarded.read_only = guard.read_only();
  const Result<Ending> ending = runtime.run(guarded);
  const Sweep sweep = guard.finish();

  Outcome outcome = ending ? to_outcome(*ending) : Outcome{};
  for (const Sweep& earlier : guard.recovered()) audit_sweep(earlier, outcome);
  audit_sweep(sweep, outcome);
  if (ending) return outcome;
  outcome.notes.insert(outcome.notes.begin(), ending.error().message);
  return fail(join(outcome.notes, ". "));
}

Outcome Engine::outcome_of(const Ending& ending, const Call& call, const std::string& program) {
  if (const auto* exited = std::get_if<Exited>(&ending)) return {Outcome::Kind::exited, exited->code};
  if (const auto* signalled = std::get_if<Signalled>(&ending)) {
    return {Outcome::Kind::signalled, kSignalBase + signalled->signal};
  }
  if (const auto* failed = std::get_if<NotStarted>(&ending)) {
    const bool is_missing = failed->error == ENOENT || failed->error == ENOTDIR;
    const std::string cause =
        is_missing ? "not found in the sandbox; if it is on the host, grant its folder with --read"
                   : std::generic_category().message(failed->error);
    return {Outcome::Kind::not_started,
            is_missing ? kNotFound : kDenied,
            {},
            {concat(shorten(program, 200), ": ", cause)}};
  }
  const Limit limit = std::get<Stopped>(ending).limit;
  if (limit == Limit::run_ended)
    return {Outcome::Kind::stopped, kDenied, decision_from(run_is_over(status()), true)};
  Decision decision = decision_from(limit_reached(limit, policy_.caps), true);
  audit(call, decision);
  if (limit == Limit::time) return {Outcome::Kind::timed_out, kOutOfTime, std::move(decision)};
  return {Outcome::Kind::stopped, kDenied, std::move(decision)};
}

void Engine::audit_sweep(const Sweep& sweep, Outcome& outcome) {
  if (sweep.planted.empty()) return;
  constexpr std::size_t kMostListed = 20;
  Strings found;
  for (const Planted& planted : std::span{sweep.planted}.first(std::min(sweep.planted.size(), kMostListed))) {
    found.push_back(
        planted.failure.empty()
            ? concat("set aside ", planted.what, ", which the host would have run; it is kept in ",
                     planted.now_at)
            : concat("the host may run ", planted.what, "; remove it yourself (", planted.failure, ")"));
  }
  if (sweep.planted.size() > kMostListed)
    found.push_back(concat("and ", std::to_string(sweep.planted.size() - kMostListed), " more"));
  outcome.notes.insert(outcome.notes.end(), found.begin(), found.end());
  const Decision decision =
      decision_from({.phase = "B",
                     .violation_type = "fs_path",
                     .rule = "path.set_aside",
                     .detail = join(found, "; "),
                     .hint = "A person can read it and put it back, or grant that path with --write."},
                    true);
  const Json no_args = Json::object();
  const auto run =
      sweep.run_id == policy_.run_id ? record() : store_.find_run(sweep.run_id).value_or(record());
  if (const Result<> written = store_.add(run, {decision, "bash", no_args}); !written) {
    outcome.notes.push_back("no audit row was written: " + written.error().message);
  }
}

}  // namespace blastwall

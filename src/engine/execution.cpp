// The part of Engine that runs programs.
#include <sys/mman.h>

#include <cerrno>
#include <system_error>

#include "base/files.hpp"
#include "base/path.hpp"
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

Result<Fd> memory_file(std::string_view content) {
  Fd file{memfd_create("code", MFD_CLOEXEC)};
  if (!file || !write_all(file.get(), content) || lseek(file.get(), 0, SEEK_SET) != 0)
    return fail(errno, "hold", "the code in memory");
  return file;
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

/// An interpreter quotes what it can't parse, so a link from job.py to a key would show the key.
std::optional<Call> Engine::reading_of_secret(const Code& code) const {
  if (code.path.empty()) return std::nullopt;
  Call reading{"read_file", {{"path", code.path}}};
  for (const Finding& finding : examine(reading, Venue::elsewhere).findings) {
    const bool is_secret =
        finding.category == "CREDENTIAL" || is_one_of(finding.rule, {"path.credential", "path.state"});
    if (is_secret && finding.severity > Severity::logged) return reading;
  }
  return std::nullopt;
}

Result<Outcome> Engine::exec(const ExecRequest& request) {
  BW_TRY(Strings argv, argv_of(request.program));
  const std::string cwd = working_folder();
  BW_TRY(const Runtime* runtime, runtime_for(policy_));
  const auto* code = std::get_if<Code>(&request.program);
  const std::optional<Call> reading = code != nullptr ? reading_of_secret(*code) : std::nullopt;
  const Result<Call> call = reading ? *reading : call_of(request.program, cwd);
  Decision decision = call ? judge(*call, Venue::behind_wall) : check(call);
  // Shadow mode lets a call proceed, but never carries a secret through the wall.
  if (reading) decision.enforced = true;
  if (!decision.may_proceed()) return denied(std::move(decision));
  if (!file_) return fail("a program can be run only in a run");

  Launch launch{policy_, file_->counters(), std::move(argv), cwd, {}, request.streams, request.stands_in};
  Fd code_as_input;
  if (code != nullptr && code->path.empty()) {
    BW_TRY(code_as_input, memory_file(code->text));
    launch.streams.input = code_as_input.get();
  } else if (code != nullptr) {
    launch.script = {launch.argv[1], code->text};
  }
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
    return {.kind = Outcome::Kind::signalled,
            .exit_code = kSignalBase + signalled->signal,
            .was_interrupted = signalled->is_from_keyboard};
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
  Decision decision = decision_from(
      limit == Limit::run_ended ? run_is_over(status()) : limit_reached(limit, policy_.caps), true);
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
      decision_from(Finding{.phase = "B",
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

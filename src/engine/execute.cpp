// The part of Run that runs programs.

#include <sys/statvfs.h>

#include <cerrno>
#include <system_error>

#include "base/files.hpp"
#include "base/path.hpp"
#include "engine/background.hpp"
#include "engine/decisions.hpp"
#include "engine/run.hpp"
#include "engine/transactions.hpp"
#include "policy/settings.hpp"
#include "runtime/unconfined/unconfined_runtime.hpp"
#include "store/run_follower.hpp"

namespace blastwall::engine {
namespace {

constexpr int kOutOfTime = 124;
constexpr int kDenied = 126;
constexpr int kNotFound = 127;
constexpr int kSignalBase = 128;

/// One run in this many, by its id, moves finished runs' files into the database.
constexpr std::string_view kArchivingIdPrefix = "00";

/// All on the command's first line, so that the shell's messages name the right lines.
Program with_prelude(const ExecRequest& request, const std::string& start) {
  const auto* command = std::get_if<ShellCommand>(&request.program);
  if (command == nullptr) return request.program;
  const bool moves = !request.cwd.empty() && request.cwd != start;
  return ShellCommand{concat(moves ? concat("cd ", shell_word(request.cwd), " || exit 125; ") : "",
                             request.prelude, command->text)};
}

bool is_nearly_full(const std::string& folder) {
  constexpr std::uint64_t kFewBytes = std::uint64_t{1} << 20;
  constexpr std::uint64_t kFewFiles = 64;
  struct statvfs disk{};
  if (statvfs(folder.c_str(), &disk) != 0) return false;
  // A total of 0 means that there is no limit.
  return (disk.f_blocks > 0 && disk.f_bavail * disk.f_frsize < kFewBytes) ||
         (disk.f_files > 0 && disk.f_favail < kFewFiles);
}

Outcome denied(Decision decision) { return {Outcome::Kind::denied, kDenied, std::move(decision)}; }

}  // namespace

Result<Outcome> Run::exec_once(const Options& options, const ExecRequest& request) {
  BW_TRY(const auto run, unrecorded(options));
  auto file = RunFile::create(run->policy_, Lifetime::one_call, run->store_.reach());
  if (file) run->file_ = std::move(*file);
  const bool is_shared = file && run->store_.is_shared();
  if (const Result<> saved = is_shared ? run->store_.save(run->record()) : Result<>{}; !saved) {
    run->file_->remove();
    return denied(decision_from(store_is_away(saved.error().message), true));
  }
  Result<Outcome> outcome = run->exec(request);
  if (!file) {
    // With no state folder nothing may run, but a denial is still the better answer.
    const std::string cause =
        file.error().message + "; set BLASTWALL_STATE_DIR to a folder that you can write";
    if (!outcome) return fail(cause);
    outcome->decision.error = "no audit row was written: " + cause;
    outcome->decision.is_unrecorded = true;
    return outcome;
  }
  run->file_->close(Status::completed);
  if (is_shared && run->store_.sync(*run->file_)) run->file_->remove();
  if (run->policy_.run_id.starts_with(kArchivingIdPrefix)) [[maybe_unused]]
    const auto tidied = run->store_.archive_single_calls();
  const Strings notices = run->notices();
  if (outcome) outcome->notes.insert(outcome->notes.begin(), notices.begin(), notices.end());
  return outcome;
}

/// The caller's own folder if the sandbox has it, so that relative paths mean what the caller means.
std::string Run::working_folder() const {
  const std::string cwd = current_folder().value_or("");
  return !policy_.is_strict() && is_within(cwd, policy_.workspace) ? cwd : policy_.workspace;
}

/// An interpreter quotes what it can't parse, so a link from job.py to a key would show the key.
std::optional<Call> Run::reading_of_secret(const Code& code) const {
  if (code.path.empty()) return std::nullopt;
  Call reading{"read_file", {{"path", code.path}}};
  for (const Finding& finding : examine(reading, Venue::elsewhere).findings) {
    const bool is_secret =
        finding.category == "CREDENTIAL" || is_one_of(finding.rule, {"path.credential", "path.state"});
    if (is_secret && finding.severity > Severity::logged) return reading;
  }
  return std::nullopt;
}

/// An agent may start a command in another folder than it told its hook.
bool Run::is_still_admitted(const Call& call, const std::string& admitted_in) {
  if (admitted_in.empty() || !refresh() || status() != Status::running) return false;
  if (call.args["cwd"] == admitted_in || !policy_.switches.enforce) return true;
  const auto gravest = [&](const Call& some) {
    const std::vector<Finding> findings = examine(some, Venue::behind_wall).findings;
    return findings.empty() ? Severity::logged : findings[0].severity;
  };
  Call admitted = call;
  admitted.args["cwd"] = admitted_in;
  return gravest(call) <= std::min(gravest(admitted), Severity::ask);
}

Result<Outcome> Run::exec(const ExecRequest& request) {
  const std::string cwd = working_folder();
  BW_TRY(Strings argv, argv_of(with_prelude(request, cwd)));
  BW_CHECK(check_master_switch(policy_));
  const auto* code = std::get_if<Code>(&request.program);
  const std::optional<Call> reading = code != nullptr ? reading_of_secret(*code) : std::nullopt;
  const Result<Call> call =
      reading ? *reading : call_of(request.program, request.cwd.empty() ? cwd : request.cwd);
  Decision decision;
  if (!call) {
    decision = refuse_unreadable(call.error(), Venue::behind_wall);
  } else if (!is_still_admitted(*call, request.admitted_in)) {
    decision = judge(*call, Venue::behind_wall, code != nullptr ? argv : Strings{});
  }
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
  const auto known = counters().wall();
  BW_TRY(Outcome outcome, run_allowed(std::move(launch), *call, request.progress));
  if (store_.is_shared() && counters().wall() != known) [[maybe_unused]]
    const auto saved = store_.save(record());
  // Whoever killed it under another replica could not discard the changes that are pending here.
  if (store_.is_shared() && is_lasting() && status() == Status::killed_sandbox) end_processes();
  if (!outcome.decision.enforced) outcome.decision = std::move(decision);
  return outcome;
}

Result<Outcome> Run::run_allowed(Launch launch, const Call& call, const Progress& progress) {
  const auto to_outcome = [&](const Ending& ending) { return outcome_of(ending, call, launch.argv[0]); };
  const RunFollower follower{store_, *file_};
  if (!policy_.switches.enabled) return UnconfinedRuntime{}.run(launch).map(to_outcome);
  BW_TRY(const Fd busy, file_->mark_busy());
  std::optional<Transaction> pending;
  if (policy_.switches.transaction) {
    BW_TRY(TransactionPlace place, transaction_place(policy_, !is_lasting()));
    if (!place.roots.empty()) pending.emplace(std::move(place), progress);
    if (pending && is_lasting()) BW_CHECK(store_.note_layers(policy_.run_id, true));
  }
  Strings notes;
  const Result<Ending> ending = run_in_first_that_starts(launch, pending ? &*pending : nullptr, notes);
  if (!ending) {
    if (pending && !is_lasting()) [[maybe_unused]]
      const auto dropped = pending->rollback();
    notes.insert(notes.begin(), ending.error().message);
    return fail(join(notes, ". "));
  }
  Outcome outcome = to_outcome(*ending);
  outcome.notes.insert(outcome.notes.end(), notes.begin(), notes.end());
  // The program's own error speaks of the workspace, whose disk may have plenty of room.
  if (pending && outcome.exit_code != 0 && is_nearly_full(policy_.state_dir))
    outcome.notes.push_back(concat("a transaction's changes are kept in ", policy_.state_dir,
                                   ", which is out of free space; make room there"));
  if (pending && !is_lasting()) settle(*pending, outcome);
  if (pending && is_lasting() && outcome.decision.enforced && status() == Status::running)
    outcome.notes.emplace_back(
        "what it had half done is among the run's pending changes; read `blastwall diff` before a commit");
  return outcome;
}

Strings Run::notices() const {
  Strings notices = policy_.notices;
  if (why_no_namespaces_.empty()) return notices;
  notices.push_back(
      concat("the wall is Landlock and seccomp alone (", why_no_namespaces_,
             "); `blastwall doctor` says what that lacks, and --isolation landlock accepts it quietly"));
  return notices;
}

Outcome Run::outcome_of(const Ending& ending, const Call& call, const std::string& program) {
  if (const auto* exited = std::get_if<Exited>(&ending)) return {Outcome::Kind::exited, exited->code};
  if (const auto* signalled = std::get_if<Signalled>(&ending)) {
    return {.kind = Outcome::Kind::signalled,
            .exit_code = kSignalBase + signalled->signal,
            .was_interrupted = signalled->is_from_keyboard};
  }
  if (const auto* failed = std::get_if<NotStarted>(&ending)) {
    const bool is_missing = failed->error == ENOENT || failed->error == ENOTDIR;
    const char* remedy = counters().wall().value_or(Wall{}).runtime != RuntimeName::native
                             ? "programs come from the image, so choose another with --image"
                             : "if it is on the host, grant its folder with --read";
    const std::string cause = is_missing ? concat("not found in the sandbox; ", remedy)
                                         : std::generic_category().message(failed->error);
    return {Outcome::Kind::not_started,
            is_missing ? kNotFound : kDenied,
            {},
            {concat(shorten(program, 200), ": ", cause)}};
  }
  const Limit limit = std::get<Stopped>(ending).limit;
  Decision decision = decision_from(
      limit == Limit::run_ended ? run_is_over(status()) : reason_for(limit, policy_, *file_), true);
  audit(call, decision, {{"was_running", true}});
  if (limit == Limit::time) return {Outcome::Kind::timed_out, kOutOfTime, std::move(decision)};
  return {Outcome::Kind::stopped, kDenied, std::move(decision)};
}

}  // namespace blastwall::engine

#include <fcntl.h>

#include <cerrno>
#include <csignal>
#include <functional>

#include "base/files.hpp"
#include "base/limits.hpp"
#include "base/path.hpp"
#include "doors/cli/commands.hpp"
#include "doors/cli/explanation_text.hpp"
#include "doors/cli/line_reader.hpp"
#include "doors/cli/output.hpp"
#include "doors/cli/progress_line.hpp"
#include "engine/decide.hpp"
#include "engine/decisions.hpp"
#include "engine/execute.hpp"
#include "engine/grants.hpp"
#include "engine/run.hpp"
#include "engine/transactions.hpp"
#include "gate/call_reader.hpp"
#include "policy/settings.hpp"
#include "reports/explanation.hpp"

namespace blastwall::cli {
namespace {

constexpr int kNoCall = 2;

bool is_standard_input(const std::string& operand) { return operand.empty() || operand == "-"; }

Result<Fd> open_input(const std::string& operand) {
  if (!is_standard_input(operand)) return open_file(operand, O_RDONLY);
  Fd input{fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0)};
  if (!input) return fail(errno, "read", "standard input");
  return input;
}

/// Null without --run.
Result<std::unique_ptr<engine::Run>> given_run(const Arguments& arguments) {
  return arguments.run ? engine::Run::open(*arguments.run) : nullptr;
}

Result<Code> read_code(const Arguments& arguments, const engine::Run* run) {
  Code code{.args = arguments.program};
  BW_TRY(code.language, language_named(*arguments.language));
  if (arguments.operand.empty()) return fail("--lang needs a FILE, or - for standard input");
  if (is_standard_input(arguments.operand)) {
    BW_TRY(const Fd input, open_input(arguments.operand));
    BW_TRY(code.text, read_all(input, "standard input", kMaxCallBytes));
    return code;
  }
  BW_TRY(const std::string cwd, current_folder());
  const std::string path = join_path(cwd, arguments.operand);
  const std::string source = run != nullptr ? engine::pending_version_of(*run, path) : path;
  if (source.empty()) return fail(concat("the run has removed ", path, ", or made it no plain file"));
  const Fd file = source == path ? Fd{open(path.c_str(), O_RDONLY | O_CLOEXEC)}
                                 : open_without_links(AT_FDCWD, source.c_str(), O_RDONLY | O_NONBLOCK);
  if (!file) return fail(errno, "open", arguments.operand);
  BW_TRY(code.text, read_all(file, arguments.operand, kMaxCallBytes));
  const auto status = link_status(resolve_path(source));
  if (status && S_ISREG(status->st_mode)) code.path = path;
  return code;
}

/// Nothing if the command line gives none.
Result<std::optional<Program>> given_program(const Arguments& arguments, const engine::Run* run) {
  const bool has_argv = !arguments.program.empty();
  if (arguments.shell_command && (has_argv || arguments.language))
    return fail("-c can't be combined with --lang or -- PROGRAM");
  if (arguments.language) return read_code(arguments, run);
  if (!arguments.shell_command && !has_argv) return std::nullopt;
  if (!arguments.operand.empty())
    return fail(
        concat("\"", shorten(arguments.operand, 80), "\" was not expected; quote the whole of a -c command"));
  if (has_argv) return arguments.program;
  return ShellCommand{*arguments.shell_command};
}

Result<std::unique_ptr<engine::Run>> judging_run(const Arguments& arguments) {
  if (arguments.run) return engine::Run::open(*arguments.run);
  BW_TRY(auto run, engine::Run::unrecorded(arguments.options));
  for (const std::string& notice : run->policy().notices) say(notice);
  return run;
}

/// Closed on exec, so that no program can forge its own result.
Result<Fd> take_result_descriptor(int number) {
  const int flags = number > STDERR_FILENO ? fcntl(number, F_GETFL) : -1;
  if (flags < 0 || (flags & O_ACCMODE) == O_RDONLY || fcntl(number, F_SETFD, FD_CLOEXEC) != 0)
    return fail(
        "--result-fd needs a descriptor above 2 that is open for writing, as in `--result-fd 3 3>FILE`");
  return Fd{number};
}

std::string_view what_happened(const Outcome& outcome) {
  if (outcome.kind == Outcome::Kind::denied) return "denied";
  if (outcome.decision.enforced) return "stopped";
  return outcome.decision.verdict == Verdict::allowed ? "logged" : "would have denied";
}

CallLine call_in(const LineReader::Line& line, std::size_t number) {
  CallLine read = line.is_too_long ? CallLine{.call = call_too_large()} : read_call_line(line.text);
  if (!read.call) read.call.error().message += concat(" (line ", std::to_string(number), ")");
  return read;
}

struct LineAnswer {
  std::string text;
  int status = 0;
};

/// How a command answers calls: with a decision's fields at least.
struct Answerer {
  std::function<Json(const Result<Call>&)> answer;
  bool is_for_people = false;

  LineAnswer answer_one(CallLine line) const {
    Json fields = answer(line.call);
    if (!line.id.is_null()) fields["id"] = std::move(line.id);
    return {is_for_people ? explanation_text(fields) : to_line(fields) + "\n",
            line.call ? static_cast<int>(fields["enforced"] == true) : kNoCall};
  }
};

/// No answer waits for more input.
Result<int> answer_each_line(const std::string& operand, const Answerer& answerer) {
  BW_TRY(const Fd file, open_input(operand));
  LineReader reader{file.get(), kMaxCallBytes};
  int status = 0;
  for (std::size_t number = 1;; ++number) {
    BW_TRY(auto line, reader.next());
    if (!line) return status;
    line->text = without_bom(line->text);
    if (!line->is_too_long && trim(line->text).empty()) continue;
    const LineAnswer answer = answerer.answer_one(call_in(*line, number));
    BW_CHECK(print(answer.text));
    status = std::max(status, answer.status);
  }
}

}  // namespace

Result<int> exec_command(const Arguments& arguments) {
  // First, or a number that the caller left closed could be the run's file by then.
  BW_TRY(const Fd result, arguments.result_fd ? take_result_descriptor(*arguments.result_fd) : Fd{});
  BW_TRY(const auto run, given_run(arguments));
  BW_TRY(std::optional<Program> program, given_program(arguments, run.get()));
  if (!program)
    return fail(
        "give -c 'SHELL', --lang LANGUAGE FILE, or put -- before a program; see `blastwall exec --help`");
  ProgressLine progress;
  const engine::ExecRequest request{
      .program = std::move(*program), .stands_in = true, .progress = progress.callback()};
  BW_TRY(Outcome outcome,
         run ? engine::execute(*run, request) : engine::execute_once(arguments.options, request));
  if (result) {
    if (!write_all(result.get(), to_line(to_json(outcome)) + "\n"))
      return fail(errno, "write the result to", "--result-fd");
  } else {
    outcome.decision.hint = hints::with_command(run ? engine::id_to_name(*run) : "", outcome.decision.hint);
    if (!outcome.decision.rule.empty()) report(outcome.decision, what_happened(outcome));
    for (const std::string& note : outcome.notes) say(note);
  }
  // A shell leaves its loop or script only if the command died of the signal itself.
  if (outcome.was_interrupted) raise(SIGINT);
  return outcome.exit_code;
}

Result<int> check_command(const Arguments& arguments) {
  BW_TRY(const auto run, judging_run(arguments));
  return answer_each_line(arguments.operand, {[&](const Result<Call>& call) {
                            return to_json(engine::decide(*run, call).decision);
                          }});
}

Result<int> explain_command(const Arguments& arguments) {
  BW_TRY(const auto run, judging_run(arguments));
  BW_TRY(const std::optional<Program> program, given_program(arguments, arguments.run ? run.get() : nullptr));
  const Venue venue = program ? Venue::behind_wall : Venue::elsewhere;
  const Answerer answer{[&](const Result<Call>& call) { return explain(*run, call, venue); },
                        !arguments.json};
  if (!program) return answer_each_line(arguments.operand, answer);
  const LineAnswer one = answer.answer_one({.call = call_of(*program, run->working_folder())});
  return print(one.text).map([&] { return one.status; });
}

}  // namespace blastwall::cli

#include <fcntl.h>

#include "base/files.hpp"
#include "base/limits.hpp"
#include "doors/cli/commands.hpp"
#include "doors/cli/line_reader.hpp"
#include "doors/cli/output.hpp"
#include "engine/call_reader.hpp"
#include "engine/decisions.hpp"
#include "engine/engine.hpp"

namespace blastwall::cli {
namespace {

Result<Outcome> execute(const Arguments& arguments, const ExecRequest& request) {
  if (!arguments.run) return Engine::exec_once(arguments.options, request);
  BW_TRY(const auto engine, Engine::open_run(*arguments.run));
  return engine->exec(request);
}

std::string_view what_happened(const Outcome& outcome) {
  if (outcome.kind == Outcome::Kind::denied) return "denied";
  if (outcome.decision.enforced) return "stopped";
  return outcome.decision.verdict == Verdict::allowed ? "logged" : "would have denied";
}

}  // namespace

Result<int> exec_command(const Arguments& arguments) {
  if (arguments.shell_command.has_value() == !arguments.program.empty()) {
    return fail("give either -c 'SHELL' or -- PROGRAM ARG...; see `blastwall exec --help`");
  }
  ExecRequest request{.program = arguments.program, .stands_in = true};
  if (arguments.shell_command) request.program = ShellCommand{*arguments.shell_command};
  BW_TRY(const Outcome outcome, execute(arguments, request));
  if (!outcome.decision.rule.empty()) explain(outcome.decision, what_happened(outcome));
  for (const std::string& note : outcome.notes) say(note);
  return outcome.exit_code;
}

Result<int> check_command(const Arguments& arguments) {
  BW_TRY(const auto engine,
         arguments.run ? Engine::open_run(*arguments.run) : Engine::without_run(arguments.options));
  for (const std::string& notice : arguments.run ? Strings{} : engine->policy().notices) say(notice);
  Fd file;
  if (!arguments.operand.empty() && arguments.operand != "-") {
    BW_TRY(file, open_file(arguments.operand, O_RDONLY));
  }
  LineReader reader{file ? file.get() : STDIN_FILENO, kMaxCallBytes};
  int status = 0;
  for (std::size_t number = 1;; ++number) {
    BW_TRY(const auto line, reader.next());
    if (!line) return status;
    const std::string_view text = without_bom(line->text);
    if (!line->is_too_long && trim(text).empty()) continue;
    CallLine read = line->is_too_long ? CallLine{.call = call_too_large()} : read_call_line(text);
    if (!read.call) read.call.error().message += concat(" (line ", std::to_string(number), ")");
    const Decision decision = engine->check(read.call);
    Json answer = to_json(decision);
    if (!read.id.is_null()) answer["id"] = std::move(read.id);
    BW_CHECK(print(to_line(answer) + "\n"));
    status = std::max(status, read.call ? static_cast<int>(!decision.may_proceed()) : 2);
  }
}

}  // namespace blastwall::cli

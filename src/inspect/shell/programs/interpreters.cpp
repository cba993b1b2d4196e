// The interpreters of other languages: where each finds its code.

#include <array>
#include <set>

#include "base/escaping.hpp"
#include "inspect/languages.hpp"
#include "inspect/shell/programs/arguments.hpp"

namespace blastwall::shell {
namespace {

struct Interpreter {
  WordList programs;
  std::string_view language;
  std::string_view code;  ///< Options whose value is code; they are in the syntax too.
  Syntax syntax;
  std::string_view no_script;    ///< Options with which it runs no script, from a file or its input.
  std::string_view subcommands;  ///< Those that run a script.
};

constexpr std::string_view kNodeCode = "-e --eval -p --print -pe";
constexpr Syntax kNode{
    .values =
        "-e --eval -p --print -pe -r --require --import --loader --experimental-loader --input-type -C "
        "--conditions -P --project --tsconfig -O --compiler-options",
    .reads = "--env-file",
    .options_first = true};

constexpr auto kInterpreters = std::to_array<Interpreter>({
    {"python pypy ipython py micropython",
     "python",
     "-c",
     {.values = "-c -m -W -X", .last = "-c -m", .options_first = true},
     "-m -V -h"},
    {"node nodejs", "javascript", kNodeCode, kNode, "-v -h -c --check"},
    {"bun tsx ts-node ts-node-esm esno vite-node zx", "typescript", kNodeCode, kNode, "-v -h", "run watch"},
    {"deno",
     "typescript",
     "--eval",
     {.values = "-c --config --import-map --ext --eval", .options_first = true},
     "-V -h",
     "run eval repl"},
    {"perl", "perl", "-e -E", {.values = "-e -E -I", .attached = "-i -M -m -F -x -C -d -D"}, "-v -V -c"},
    {"ruby", "ruby", "-e", {.values = "-e -I -r -C -E", .attached = "-i -F -W -x"}, "-v -c"},
    {"php", "php", "-r -R -B -E", {.values = "-r -R -B -E -d -S -t", .reads = "-c"}, "-v -S -m -i -l"},
    {"lua luajit", "lua", "-e", {.values = "-e -l", .options_first = true}, "-v"},
    {"Rscript R", "r", "-e", {.values = "-e", .options_first = true}, ""},
    {"julia", "julia", "-e -E --eval", {.values = "-e -E --eval -p -t", .options_first = true}, "-v"},
    {"pwsh powershell", "powershell", "-c -Command", {.values = "-c -Command", .reads = "-File"}, "-File"},
});

void interpret(const Invocation& call, std::string_view language, const std::string* text) {
  if (const auto known = language_named(language)) {
    run_code(call, text, {.language = *known});
  } else {
    call.shell.emit(RunsUnreadCode{std::string{language}});
    if (text) read_one_liner(call, language, std::string{*text});
  }
}

/// `python -m job` runs job.py, and Django's `manage.py shell` runs its -c or its input.
void run_python_extras(const Invocation& call, const Arguments& args) {
  if (const Word* module = args.value("-m")) {
    const std::string* text = content_of(call, literal(replace_all(module->text, ".", "/") + ".py"));
    if (text) interpret(call, "python", text);
  }
  const Words operands = args.operands();
  if (operands.size() < 2 || !operands[0].text.ends_with("manage.py") || operands[1].text != "shell") return;
  const Arguments shell_args{operands.subspan(2), {.values = "-c --command"}};
  const Word* code = shell_args.value("-c --command");
  if (code || call.streams.input) interpret(call, "python", code ? &code->text : call.streams.input);
}

void describe_interpreter_row(const Invocation& call, const Interpreter& interpreter, bool takes_code) {
  const Arguments args{call, interpreter.syntax};
  const Words operands = args.operands();
  std::vector<Word> code = args.values(interpreter.code);
  // Node's -p is a mere flag before -e, and then takes `-e` for its value here.
  if (!operands.empty() && (takes_code || (!code.empty() && has_entry(kNodeCode, code.back().text))))
    code = {operands[0]};
  const bool has_script = code.empty() && !args.has(interpreter.no_script) && !args.asks_for_help();
  if (!code.empty()) {
    const std::string text = joined(code, "\n");
    interpret(call, interpreter.language, &text);
  } else if (has_script && (operands.empty() || operands[0].text == "-")) {
    interpret(call, interpreter.language, call.streams.input);
  } else if (has_script) {
    call.shell.touch(operands[0], Access::read);
    if (const std::string* text = content_of(call, operands[0])) interpret(call, interpreter.language, text);
  }
  if (interpreter.language == "python") run_python_extras(call, args);

  const Words rest = args.operands(has_script || takes_code ? 1 : 0);
  if (has_entry("perl ruby", interpreter.language) &&
      args.has("-i -n -p")) {  // These filter files, like sed.
    touch_all(call.shell, rest, Access::read);
    if (args.has("-i")) touch_all(call.shell, rest, Access::write);
  } else {
    read_plain_paths(call.shell, rest);
  }
}

/// The variables that the script has set, among the names in the code.
Strings assigned_in(std::string_view code, Variables& variables) {
  std::set<std::string_view> names;
  for (std::size_t at = 0; at < code.size(); ++at) {
    if (!is_letter(code[at]) && code[at] != '_') continue;
    const std::string_view name = code.substr(at, name_length(code.substr(at)));
    if (!contains(variables.alternatives(name), nullptr)) names.insert(name);
    at += name.size();
  }
  return {names.begin(), names.end()};
}

}  // namespace

void run_code(const Invocation& call, const std::string* text, RunsCode code) {
  Evaluator& shell = call.shell;
  if (!text || *text == kUnknownText) {
    shell.emit(RunsUnreadCode{std::string{name_of(code.language)}});
    return;
  }
  code.code = *text;
  if (code.cwd.empty()) code.cwd = shell.absolute(literal(".")).text;
  code.elevated = shell.is_elevated();
  code.assigned = assigned_in(*text, shell.variables());
  shell.budget().allocate(code.code.size() + code.cwd.size());
  shell.emit(std::move(code), *text);
}

std::string_view without_version(std::string_view program) {
  program = program.substr(0, program.find('@'));
  return program.substr(0, program.find_last_not_of("0123456789.") + 1);
}

bool describe_interpreter(const Invocation& call) {
  const Interpreter* interpreter = find_row(kInterpreters, without_version(call.program));
  if (!interpreter) return false;
  const std::string_view first = call.args.empty() ? "" : std::string_view{call.args[0].text};
  const bool has_subcommand = has_entry(interpreter->subcommands, first);
  describe_interpreter_row(call.with(call.args.subspan(has_subcommand ? 1 : 0)), *interpreter,
                           has_subcommand && first == "eval");
  return true;
}

}  // namespace blastwall::shell

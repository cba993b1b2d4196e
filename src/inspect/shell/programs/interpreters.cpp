// Shells, whose code is read here, and the interpreters of other languages.

#include <array>

#include "inspect/shell/programs/arguments.hpp"

namespace blastwall::shell {
namespace {

constexpr std::string_view kBourneShells = "sh bash rbash dash ash zsh ksh ksh93 mksh yash posh hush";
constexpr std::string_view kOtherShells = "fish csh tcsh";

struct Interpreter {
  std::string_view programs;
  std::string_view language;
  std::string_view code;  ///< Options whose value is code; they are in the syntax too.
  Syntax syntax;
  std::string_view no_script;  ///< Options with which it reads no code from standard input.
};

constexpr auto kInterpreters = std::to_array<Interpreter>({
    {"python pypy ipython",
     "python",
     "-c",
     {.values = "-c -m -W -X", .last = "-c -m", .options_first = true},
     "-m -V -h"},
    {"node nodejs bun tsx ts-node",
     "javascript",
     "-e --eval -p --print -pe",
     {.values = "-e --eval -p --print -pe -r --require --import --loader --input-type",
      .reads = "--env-file",
      .options_first = true},
     "-v -h --test"},
    {"perl", "perl", "-e -E", {.values = "-e -E -I", .attached = "-i -M -m -F -x -C -d -D"}, "-v -V"},
    {"ruby", "ruby", "-e", {.values = "-e -I -r -C -E", .attached = "-i -F -W -x"}, "-v"},
    {"php", "php", "-r -R -B -E", {.values = "-r -R -B -E -d -S -t", .reads = "-f -c"}, "-v -S -m -i -f"},
    {"lua luajit", "lua", "-e", {.values = "-e -l", .options_first = true}, "-v"},
    {"Rscript R", "r", "-e", {.values = "-e", .options_first = true}, ""},
    {"julia", "julia", "-e -E --eval", {.values = "-e -E --eval -p -t", .options_first = true}, "-v"},
    {"pwsh powershell", "powershell", "-c -Command", {.values = "-c -Command", .reads = "-File"}, "-File"},
});

/// Their operands are databases, not scripts.
constexpr auto kDatabaseClients = std::to_array<Interpreter>({
    {"psql",
     "sql",
     "-c --command",
     {.values = "-c --command -d --dbname -h --host -p --port -U --username -v --set -P -F -R -T",
      .reads = "-f --file",
      .writes = "-o --output -L --log-file"}},
    {"mysql mariadb",
     "sql",
     "-e --execute",
     {.values = "-e --execute -h --host -P --port -u --user -D --database -S --socket",
      .reads = "--defaults-file --defaults-extra-file",
      .attached = "-p"}},
    {"sqlite duckdb",
     "sql",
     "-cmd -c",
     {.values = "-cmd -c -separator -newline -nullvalue", .reads = "-init", .clusters = false}},
    {"sqlcmd clickhouse-client",
     "sql",
     "-Q -q --query",
     {.values = "-Q -q --query -S -U -P -d", .reads = "-i"}},
    {"mongo mongosh", "javascript", "--eval", {.values = "--eval", .reads = "-f --file"}},
});

/// `python3.12` is python.
std::string_view without_version(std::string_view program) {
  return program.substr(0, program.find_last_not_of("0123456789.") + 1);
}

bool is_shell_script(std::string_view text) {
  if (!text.starts_with("#!")) return true;
  const auto words = split(text.substr(0, text.find_first_of("\r\n")), ' ');
  return std::ranges::any_of(words, [](auto word) { return is_listed(kBourneShells, file_name(word)); });
}

/// `words` are $0 and the arguments.
void run_script(const Invocation& call, const std::string* text, Words words, OnSyntaxError on_error,
                const std::string* input) {
  if (!text) {
    call.shell.print(call.streams, kUnknownText);
    return;
  }
  const Evaluator::Child child{call.shell};
  call.shell.enter_new_shell();
  Variables& variables = call.shell.variables();
  variables.set("0", words.empty() ? call.path : words[0]);
  variables.set(kArguments, Value{{words.begin() + (words.empty() ? 0 : 1), words.end()}});
  call.shell.run_text(*text, {text == input ? nullptr : input, call.streams.output}, on_error);
}

void run_shell(const Invocation& call) {
  std::vector<Word> words(call.args.begin(), call.args.end());
  for (Word& word : words) {  // `+e` is an option too, which turns off what `-e` turns on.
    if (word.text.starts_with('+')) word = literal(word.text.ends_with('o') ? "-o" : "-e");
  }
  const Arguments args{call.with(words),
                       {.values = "-o -O", .reads = "--rcfile --init-file", .options_first = true}};
  Words operands = call.args.last(args.operands().size());
  if (!operands.empty() && operands[0].text == "-") operands = operands.subspan(1);
  const auto on_error =
      is_listed(kOtherShells, call.program) ? OnSyntaxError::carry_on : OnSyntaxError::refuse;
  const bool has_file = !args.has("-c -s") && !operands.empty();
  if (has_file) call.shell.touch(operands[0], Access::read);
  if (args.asks_for_help() || args.has("-n")) {
    call.shell.print(call.streams, kUnknownText);
  } else if (args.has("-c")) {
    if (!operands.empty())
      run_script(call, &operands[0].text, operands.subspan(1), on_error, call.streams.input);
  } else if (has_file) {
    const std::string* text = content_of(call, operands[0]);
    if (!text) read_plain_paths(call.shell, operands.subspan(1));
    run_script(call, text, operands, OnSyntaxError::carry_on, call.streams.input);
  } else {
    std::vector<Word> named{call.path};
    named.insert(named.end(), operands.begin(), operands.end());
    if (!call.streams.input) call.shell.emit(Unknowable{"a shell that reads its commands from elsewhere"});
    run_script(call, call.streams.input, named, on_error, nullptr);
  }
}

void describe_database_client(const Invocation& call, const Interpreter& client) {
  const Arguments args{call, client.syntax};
  const bool is_embedded = is_listed("sqlite duckdb", without_version(call.program));
  const Words operands = args.operands();
  if (is_embedded && !operands.empty() && operands[0].text != ":memory:") {
    call.shell.touch(operands[0], Access::read);
  }
  if (args.has(client.code) || call.streams.input || (is_embedded && operands.size() > 1)) {
    call.shell.emit(RunsUnreadCode{std::string{client.language}});
  }
}

}  // namespace

void run_in_new_shell(Evaluator& shell, std::string text, Streams streams) {
  const Evaluator::Child child{shell};
  shell.enter_new_shell();
  shell.run_text(std::move(text), streams);
}

bool describe_shell(const Invocation& call) {
  if (!is_listed(kBourneShells, call.program) && !is_listed(kOtherShells, call.program)) return false;
  run_shell(call);
  return true;
}

void run_known_script(const Invocation& call) {
  const std::string* text = has(call.path.text, '/') ? content_of(call, call.path) : nullptr;
  if (!text || !is_shell_script(*text)) return;
  std::vector<Word> words{call.path};
  words.insert(words.end(), call.args.begin(), call.args.end());
  run_script(call, text, words, OnSyntaxError::carry_on, call.streams.input);
}

bool describe_interpreter(const Invocation& call) {
  const std::string_view program = without_version(call.program);
  if (const Interpreter* client = find_row(kDatabaseClients, program)) {
    describe_database_client(call, *client);
    return true;
  }
  const Interpreter* interpreter = find_row(kInterpreters, program);
  if (!interpreter) return false;
  const Arguments args{call, interpreter->syntax};
  const Words operands = args.operands();
  const bool is_inline = args.has(interpreter->code);
  const bool has_script = !is_inline && !args.has(interpreter->no_script) && !args.asks_for_help();
  const bool from_input = has_script && (operands.empty() || operands[0].text == "-");
  if (is_inline || from_input) call.shell.emit(RunsUnreadCode{std::string{interpreter->language}});
  if (has_script && !from_input) call.shell.touch(operands[0], Access::read);

  const Words rest = args.operands(has_script ? 1 : 0);
  if (is_listed("perl ruby", program) && args.has("-i -n -p")) {  // These filter their operands, like sed.
    touch_all(call.shell, rest, Access::read);
    if (args.has("-i")) touch_all(call.shell, rest, Access::write);
  } else {
    read_plain_paths(call.shell, rest);
  }
  return true;
}

}  // namespace blastwall::shell

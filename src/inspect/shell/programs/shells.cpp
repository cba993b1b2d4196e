// Shells, whose code is read here, and scripts that the command itself wrote.

#include "inspect/shell/programs/arguments.hpp"

namespace blastwall::shell {
namespace {

constexpr WordList kBourneShells = "sh bash rbash dash ash zsh ksh ksh93 mksh yash posh hush";
constexpr WordList kOtherShells = "fish csh tcsh";
// The kernel reads no more of a `#!` line.
constexpr std::size_t kLongestFirstLine = 256;

/// The words of a script's `#!` line.
std::vector<Word> interpreter_of(std::string_view text) {
  std::vector<Word> words;
  if (!text.starts_with("#!")) return words;
  text = text.substr(2, kLongestFirstLine);
  for (const std::string_view word : split(text.substr(0, text.find_first_of("\r\n")), ' '))
    words.push_back(literal(word));
  return words;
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
      has_entry(kOtherShells, call.program) ? OnSyntaxError::carry_on : OnSyntaxError::refuse;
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

}  // namespace

void run_in_new_shell(Evaluator& shell, std::string text, Streams streams, OnSyntaxError on_error) {
  const Evaluator::Child child{shell};
  shell.enter_new_shell();
  shell.run_text(std::move(text), streams, on_error);
}

bool describe_shell(const Invocation& call) {
  if (!has_entry(kBourneShells, call.program) && !has_entry(kOtherShells, call.program)) return false;
  run_shell(call);
  return true;
}

void run_known_script(const Invocation& call) {
  const std::string* text = has(call.path.text, '/') ? content_of(call, call.path) : nullptr;
  if (!text) return;
  std::vector<Word> words = interpreter_of(*text);
  const auto is_shell = [](const Word& word) { return has_entry(kBourneShells, file_name(word.text)); };
  const bool is_shell_script = words.empty() || std::ranges::any_of(words, is_shell);
  if (is_shell_script) words.clear();
  words.push_back(call.path);
  words.insert(words.end(), call.args.begin(), call.args.end());
  if (is_shell_script) {
    run_script(call, text, words, OnSyntaxError::carry_on, call.streams.input);
  } else {
    const Budget::Level level{call.shell.budget()};
    call.shell.run_program(words, {call.streams.input});
  }
}

}  // namespace blastwall::shell

// The builtins that change the shell's state or run text.

#include <array>

#include "inspect/shell/programs/arguments.hpp"

namespace blastwall::shell {
namespace {

constexpr std::size_t kMaxLinesRead = 64;
constexpr WordList kFileTests = "-b -c -d -e -f -g -h -k -p -r -s -u -w -x -G -L -N -O -S";

Value list_of(Words words) { return {{words.begin(), words.end()}}; }

void change_folder(const Invocation& call) {
  const Arguments args{call, {}};
  Variables& variables = call.shell.variables();
  if (args.operands().empty()) {
    call.shell.change_folder(variables.get_word("HOME"));
  } else {
    const Word& target = args.operands()[0];
    call.shell.change_folder(target.text == "-" ? variables.get_word("OLDPWD") : target);
  }
}

void use_folder_stack(const Invocation& call) {
  const Arguments args{call, {}};
  Variables& variables = call.shell.variables();
  const ValuePointer before = variables.get(kFolderStack);
  Value stack = before ? list_of(before->items) : Value{};
  const bool pushes = call.program == "pushd";
  Word target = pushes && !args.operands().empty() ? args.operands()[0] : Word{};
  if (target.text.starts_with('+')) target = unknown_word();
  if (target.text.empty() && !stack.items.empty()) {
    target = std::move(stack.items.back());
    stack.items.pop_back();
  }
  if (pushes) stack.items.push_back(variables.get_word(kWorkingFolder));
  variables.set(kFolderStack, std::move(stack));
  if (!args.has("-n")) call.shell.change_folder(target);
}

void declare(const Invocation& call) {
  const Arguments args{call, {}};
  if (args.has("-f -F")) return;
  Variables& variables = call.shell.variables();
  const bool is_local = !has_entry("export readonly", call.program) && !args.has("-g -p");
  for (const Word& operand : args.operands()) {
    const std::string name = operand.text.substr(0, name_length(operand.text));
    const std::string_view rest = std::string_view{operand.text}.substr(name.size());
    if (name.empty() || (rest == concat("=", kUnknownText) && variables.get(name))) continue;
    if (args.has("-p") && !variables.get(name)) call.shell.read_variable(name);
    if (is_local) call.shell.make_local(name);
    if (rest.starts_with('=')) {
      variables.set(name, literal(rest.substr(1)));
    } else if (call.program == "local") {
      variables.set(name, unknown_word());
    }
  }
}

void unset(const Invocation& call) {
  const Arguments args{call, {}};
  Variables& variables = call.shell.variables();
  for (const Word& name : args.operands()) {
    if (call.program == "unalias") {
      variables.set_alternatives(alias_key(name.text), {nullptr});
      continue;
    }
    if (!args.has("-v")) variables.set_alternatives(function_key(name.text), {nullptr});
    if (!args.has("-f") && is_name(name.text)) variables.set(name.text, Value{});
  }
}

void set_arguments(const Invocation& call) {
  const Arguments args{call, {.values = "-o", .options_first = true}};
  const bool has_dashes = std::ranges::any_of(call.args, [](const Word& word) { return word.text == "--"; });
  if (has_dashes || (!args.operands().empty() && !args.operands()[0].text.starts_with('+'))) {
    call.shell.variables().set(kArguments, list_of(args.operands()));
  }
}

void shift(const Invocation& call) {
  const ValuePointer before = call.shell.variables().get(kArguments);
  if (!before || before->items.empty()) return;
  const auto count = call.args.empty() ? 1 : to_number(call.args[0].text);
  // An unknown last word may stand for any number of them.
  const std::size_t most = before->items.size() - (before->items.back().is_known() ? 0 : 1);
  const Words rest = Words{before->items}.subspan(std::min<std::size_t>(count.value_or(0), most));
  call.shell.variables().set(kArguments, count ? list_of(rest) : Value{{unknown_word()}});
}

/// The field of a line that `read` gives to its variable number `index` of `count`.
Word field_of(std::string_view line, std::string_view separators, std::size_t index, std::size_t count) {
  line = trim(line);
  for (std::size_t i = 0; i < index; ++i) {
    const std::size_t end = line.find_first_of(separators);
    if (end == kNowhere) return is_known(line) ? Word{} : unknown_word();
    line = trim(line.substr(end + 1));
  }
  return literal(index + 1 == count ? line : line.substr(0, line.find_first_of(separators)));
}

/// Loops are walked once, so a variable gets every line as a possible value.
void read_line(const Invocation& call) {
  const Arguments args{call, {.values = "-a -d -i -n -N -p -t -u"}};
  Variables& variables = call.shell.variables();
  const std::string_view input =
      call.streams.input && !args.has("-u -n -N") ? *call.streams.input : kUnknownText;
  auto lines = split(input, '\n');
  if (lines.empty() || lines.size() > kMaxLinesRead) lines = {kUnknownText};
  const std::string separators = call.shell.field_separators();
  const Words names = args.operands();
  for (std::size_t i = 0; i < names.size(); ++i) {
    if (!is_name(names[i].text)) continue;
    call.shell.budget().work(input.size());
    std::vector<Variables::Changes> outcomes;
    for (const std::string_view line : lines) {
      const Variables::Mark mark = variables.mark();
      variables.set(names[i].text, field_of(line, separators, i, names.size()));
      outcomes.push_back(variables.take_changes(mark));
    }
    variables.merge(outcomes);
  }
  const Word* array = args.value("-a");
  if (array && is_name(array->text)) variables.set(array->text, unknown_word());
}

void set_last_to_unknown(const Invocation& call) {
  const Words args =
      call.program == "getopts" ? call.args.first(std::min<std::size_t>(call.args.size(), 2)) : call.args;
  if (!args.empty() && is_name(args.back().text))
    call.shell.variables().set(args.back().text, unknown_word());
}

void print_formatted(const Invocation& call) {
  const Arguments args{call, {.values = "-v", .options_first = true}};
  const Word* variable = args.value("-v");
  if (!variable && !call.streams.output) return;
  const std::string text = format_like_printf(args.operands(), call.shell.budget());
  if (!variable) {
    call.shell.print(call.streams, text);
  } else if (is_name(variable->text)) {
    call.shell.variables().set(variable->text, literal(text));
  }
}

void evaluate(const Invocation& call) {
  const bool has_dashes = !call.args.empty() && call.args[0].text == "--";
  call.shell.run_text(joined(call.args.subspan(has_dashes ? 1 : 0)), call.streams);
}

void source(const Invocation& call) {
  if (call.args.empty()) return;
  call.shell.touch(call.args[0], Access::read);
  if (const std::string* text = content_of(call, call.args[0])) {
    call.shell.run_text(*text, {nullptr, call.streams.output}, OnSyntaxError::carry_on);
  }
}

void define_alias(const Invocation& call) {
  for (const Word& definition : call.args) {
    const std::size_t equals = definition.text.find('=');
    if (equals == kNowhere) continue;
    const std::string text = definition.text.substr(equals + 1);
    {
      const Evaluator::Child child{call.shell};
      call.shell.run_text(text, {}, OnSyntaxError::carry_on);
    }
    call.shell.variables().set(alias_key(definition.text.substr(0, equals)), literal(text));
  }
}

void set_trap(const Invocation& call) {
  const Arguments args{call, {.options_first = true}};
  if (args.operands().size() < 2 || args.has("-l -p") || args.operands()[0].text == "-") return;
  const Evaluator::Child child{call.shell};
  call.shell.run_text(args.operands()[0].text, {}, OnSyntaxError::carry_on);
}

void test(const Invocation& call) {
  for (std::size_t i = 1; i < call.args.size(); ++i) {
    if (has_entry(kFileTests, call.args[i - 1].text) && call.args[i].text != "]") {
      call.shell.touch(call.args[i], Access::look);
    }
  }
}

void print_environment(const Invocation& call) {
  if (call.streams.discards_output) return;  // Only its status is wanted.
  const Arguments args{call, {}};
  for (const Word& name : args.operands()) {
    if (is_name(name.text) && !call.shell.variables().get(name.text)) call.shell.read_variable(name.text);
    const Word value = is_name(name.text) ? call.shell.variables().get_word(name.text) : unknown_word();
    call.shell.print(call.streams, value.text + "\n");
  }
  if (args.operands().empty()) call.shell.print(call.streams, kUnknownText);
}

/// `command`, `builtin` and `exec` run their operands in this shell, passing over functions.
void run_operands(const Invocation& call) {
  const Arguments args{call, {.values = "-a", .options_first = true}};
  if (args.has("-v -V")) {
    call.shell.print(call.streams, known_output(call).value_or(std::string{kUnknownText}));
    return;
  }
  const Budget::Level level{call.shell.budget()};
  call.shell.run_program(args.operands(), call.streams);
}

constexpr auto kBuiltins = std::to_array<Handler>({
    {"cd", change_folder},
    {"pushd popd", use_folder_stack},
    {"export declare typeset local readonly", declare},
    {"unset unalias", unset},
    {"set", set_arguments},
    {"shift", shift},
    {"read", read_line},
    {"mapfile readarray getopts", set_last_to_unknown},
    {"printf", print_formatted},
    {"eval", evaluate},
    {"source .", source},
    {"alias", define_alias},
    {"trap", set_trap},
    {"test [ [[", test},
    {"printenv", print_environment},
    {"command builtin exec", run_operands},
    {": true false exit return break continue let shopt wait sleep", [](const Invocation&) {}},
});

}  // namespace

bool describe_builtin(const Invocation& call) { return run_handler(kBuiltins, call); }

}  // namespace blastwall::shell

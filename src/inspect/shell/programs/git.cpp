// Git. What it does inside its own repository, and with its remotes, is left to the wall.

#include <array>

#include "inspect/shell/programs/arguments.hpp"

namespace blastwall::shell {
namespace {

// Settings whose value git hands to a shell.
constexpr WordList kCommandSettings =
    "core.sshcommand core.pager core.editor core.fsmonitor sequence.editor diff.external";

void run_setting(Evaluator& shell, std::string_view setting) {
  const std::size_t equals = setting.find('=');
  if (equals == kNowhere) return;
  const std::string_view value = setting.substr(equals + 1);
  if (!value.starts_with('!') && !has_entry(kCommandSettings, lowercase(setting.substr(0, equals)))) return;
  const Evaluator::Child child{shell};
  shell.run_text(std::string{value.substr(value.starts_with('!') ? 1 : 0)}, {}, OnSyntaxError::carry_on);
}

void configure(const Invocation& call) {
  const Arguments args{call, {.values = "-f --file --type -t --default --blob"}};
  const Words operands = args.operands();
  const std::string_view action = operands.empty() ? "" : std::string_view{operands[0].text};
  const bool only_reads =
      args.has("--get --get-all --get-regexp --get-urlmatch -l --list") || action == "get";
  const bool writes = args.has("--unset --unset-all --remove-section -e --edit") || action == "edit" ||
                      (operands.size() > 1 && !only_reads);
  const Word* file = args.value("-f --file");
  if (file) call.shell.touch(*file, writes ? Access::write : Access::read);
  if (!writes) return;
  if (args.has("--global")) {
    call.shell.touch(path_beneath(call.shell.variables().get_word("HOME"), literal(".gitconfig")),
                     Access::write);
  }
  if (args.has("--system")) call.shell.touch(literal("/etc/gitconfig"), Access::write);
}

void clone(const Invocation& call) {
  const Arguments args{
      call,
      {.values = "-b --branch --depth -o --origin -c --config -j --jobs --reference --filter "
                 "--template -u --shallow-since --separate-git-dir"}};
  if (args.operands().size() == 2) call.shell.touch(args.operands()[1], Access::write);
}

void create(const Invocation& call) {
  const Arguments args{call, {.values = "-b --initial-branch --template --object-format --separate-git-dir"}};
  touch_all(call.shell, args.operands(), Access::write);
}

void add_work_tree(const Invocation& call) {
  const Arguments args{call, {.values = "-b -B --reason"}};
  const Words operands = args.operands();
  if (operands.size() > 1 && operands[0].text == "add") call.shell.touch(operands[1], Access::write);
}

void read_named_files(const Invocation& call) {
  const Arguments args{call, {.values = "-S -G -I -O -L --grep --author", .writes = "--output"}};
  // A relative operand may be a revision.
  for (const Word& path : args.operands()) {
    if (args.has("--no-index") || path.text.starts_with('/')) call.shell.touch(path, Access::read);
  }
}

void read_operands(const Invocation& call) {
  const Arguments args{call, {.values = "-p -C -t --directory --exclude --include --path"}};
  touch_all(call.shell, args.operands(), Access::read);
}

void take_message(const Invocation& call) {
  const Arguments args{call.args,
                       {.values = "-m --message -F --file -C -c --author --date", .attached = "-S -u"}};
  touch_all(call.shell, args.values("-F --file"), Access::read);
}

void write_output(const Invocation& call) {
  const Arguments args{call.args, {.values = "-o --output --output-directory"}};
  touch_all(call.shell, args.values("-o --output --output-directory"), Access::write);
}

void rebase(const Invocation& call) {
  const Arguments args{call, {.values = "-x --exec -X -s --onto"}};
  for (const Word& command : args.values("-x --exec")) run_in_new_shell(call.shell, command.text, {});
}

void run_for_each(const Invocation& call) {
  const auto action =
      std::ranges::find_if(call.args, [](const Word& word) { return !word.text.starts_with('-'); });
  if (action == call.args.end() || !has_entry("run foreach", action->text)) return;
  const Arguments args{Words{action + 1, call.args.end()}, {.options_first = true}};
  const Budget::Level level{call.shell.budget()};
  if (args.operands().size() == 1) {
    run_in_new_shell(call.shell, args.operands()[0].text, {});
  } else {
    call.shell.run_program(args.operands(), {});
  }
}

constexpr auto kSubcommands = std::to_array<Handler>({
    {"config", configure},
    {"clone", clone},
    {"init", create},
    {"worktree", add_work_tree},
    {"diff add", read_named_files},
    {"apply am hash-object", read_operands},
    {"commit tag merge notes", take_message},
    {"archive format-patch", write_output},
    {"rebase", rebase},
    {"bisect submodule", run_for_each},
});

}  // namespace

bool describe_git(const Invocation& call) {
  if (call.program != "git") return false;
  const Arguments args{call, {.values = "-C -c --git-dir --work-tree --namespace", .options_first = true}};
  const Evaluator::Child child{call.shell};
  for (const Word& folder : args.values("-C")) call.shell.change_folder(folder);
  for (const Word& setting : args.values("-c")) run_setting(call.shell, setting.text);
  if (!args.operands().empty()) {
    run_handler(kSubcommands,
                {call.shell, args.operands()[0].text, call.path, args.operands(1), call.streams});
  }
  return true;
}

}  // namespace blastwall::shell

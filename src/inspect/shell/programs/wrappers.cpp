// Programs that run the command which follows their own arguments.

#include <array>

#include "inspect/shell/programs/arguments.hpp"

namespace blastwall::shell {
namespace {

struct Wrapper {
  WordList programs;
  std::string_view subcommands;  ///< If there are any, only these run a command.
  std::string_view values;       ///< Options with a value, `folder` and `script` among them.
  std::string_view writes;
  std::string_view folder;   ///< Options that name the working folder.
  std::string_view script;   ///< Options whose value is a shell command.
  std::string_view inert;    ///< Options with which nothing is run.
  std::size_t skips = 0;     ///< Operands before the command.
  bool assigns = false;      ///< Takes NAME=VALUE before the command.
  bool joins = false;        ///< Hands its operands to a shell.
  bool script_only = false;  ///< Its operands are not a command.
  bool elevates = false;
};

constexpr std::string_view kUvValues =
    "--with -w --with-editable --with-requirements --python -p --project --directory --package --extra "
    "--group "
    "--only-group --no-group --env-file --index --index-url --extra-index-url --from --spec --config-file";

constexpr auto kWrappers = std::to_array<Wrapper>({
    {.programs = "env",
     .values = "-u --unset -C --chdir -S --split-string -a --argv0",
     .folder = "-C --chdir",
     .script = "-S --split-string",
     .assigns = true},
    {.programs = "sudo",
     .values =
         "-u --user -g --group -h --host -p --prompt -C --close-from -D --chdir -R --chroot -r --role -t "
         "--type -T --command-timeout -U --other-user",
     .folder = "-D --chdir",
     .inert = "-l --list -v --validate -V -K",
     .assigns = true,
     .elevates = true},
    {.programs = "doas pkexec run0", .values = "-u --user -C -g --group", .inert = "-C", .elevates = true},
    {.programs = "su",
     .values = "-c --command --session-command -s --shell -g --group -G -w",
     .script = "-c --command --session-command",
     .script_only = true,
     .elevates = true},
    {.programs = "runuser",
     .values = "-c --command -u --user -s --shell -g --group -G",
     .script = "-c --command",
     .elevates = true},
    {.programs = "gosu su-exec", .skips = 1, .elevates = true},
    {.programs = "sg", .values = "-c", .script = "-c", .skips = 1, .joins = true},
    {.programs = "timeout gtimeout", .values = "-s --signal -k --kill-after", .skips = 1},
    {.programs = "nohup setsid busybox toybox unbuffer chronic fakeroot eatmydata ccache sccache torsocks "
                 "valgrind dbus-run-session catchsegv tini dumb-init caffeinate"},
    {.programs = "cross-env", .assigns = true},
    {.programs = "nice", .values = "-n --adjustment"},
    {.programs = "ionice", .values = "-c --class -n --classdata", .inert = "-p -P -u --pid"},
    {.programs = "chrt taskset", .inert = "-p --pid", .skips = 1},
    {.programs = "setarch", .skips = 1},
    {.programs = "stdbuf", .values = "-i -o -e --input --output --error"},
    {.programs = "time", .values = "-f --format", .writes = "-o --output"},
    {.programs = "watch", .values = "-n --interval -q --equexit", .joins = true},
    {.programs = "flock",
     .values = "-w --wait --timeout -E --conflict-exit-code -c --command",
     .script = "-c --command",
     .skips = 1},
    {.programs = "chroot", .values = "--userspec --groups", .skips = 1},
    {.programs = "script",
     .values = "-c --command -E --echo -m",
     .writes = "-O -I -B -T --log-out --log-in --log-io --log-timing",
     .script = "-c --command",
     .script_only = true},
    {.programs = "strace ltrace",
     .values = "-e -p -s -u -E -P -a -b -I -S -X -O -l -n",
     .writes = "-o --output"},
    {.programs = "unshare", .values = "-S -G -R -w --wd --root --setuid --setgid --propagation"},
    {.programs = "nsenter", .values = "-t --target -S -G"},
    {.programs = "setpriv prlimit numactl firejail", .values = "--reuid --regid --groups -N -m -C"},
    {.programs = "systemd-run",
     .values = "-u --unit -p --property -E --setenv --uid --on-calendar --on-active"},
    {.programs = "xvfb-run", .values = "-s --server-args -n --server-num -e -f -p -w"},
    {.programs = "proxychains proxychains4 sshpass rlwrap", .values = "-f -p -d -P"},
    {.programs = "uv", .subcommands = "run", .values = kUvValues, .folder = "--directory"},
    {.programs = "screen", .values = "-S -c -e -h -p -s -t -T -Logfile", .inert = "-X -Q -r -R -x -w"},
    {.programs = "tmux",
     .subcommands = "new new-session neww new-window splitw split-window run run-shell",
     .values = "-c -e -f -F -l -L -n -p -s -S -t -x -y"},
    {.programs = "uvx", .values = kUvValues},
    {.programs = "poetry pipenv pdm hatch rye pixi pipx",
     .subcommands = "run",
     .values = "-C --directory -P --project -e --environment --spec --python"},
    {.programs = "conda mamba micromamba",
     .subcommands = "run",
     .values = "-n --name -p --prefix --cwd",
     .folder = "--cwd"},
    {.programs = "bundle pyenv rbenv asdf opam stack cabal", .subcommands = "exec"},
    {.programs = "dotenv dotenvx doppler op infisical",
     .subcommands = "run",
     .values = "-f -e -p -c --env-file"},
    {.programs = "direnv rustup", .subcommands = "exec run", .skips = 1},
    {.programs = "npx bunx", .values = "-p --package -c --call", .script = "-c --call"},
    {.programs = "npm pnpm yarn",
     .subcommands = "exec dlx",
     .values = "-p --package --call -w --workspace --filter",
     .script = "--call"},
});

/// Sets the NAME=VALUE operands, and returns what follows them.
Words take_assignments(Evaluator& shell, Words operands) {
  for (; !operands.empty(); operands = operands.subspan(1)) {
    const std::string& text = operands[0].text;
    const std::size_t equals = text.find('=');
    if (equals == kNowhere && text != "-") break;
    const std::string name = text.substr(0, equals);
    if (is_name(name)) shell.variables().set(name, literal(text.substr(equals + 1)));
  }
  return operands;
}

/// The arguments after the subcommand, if it is one that runs a command.
std::optional<std::vector<Word>> own_arguments(const Invocation& call, const Wrapper& wrapper) {
  std::vector<Word> args(call.args.begin(), call.args.end());
  if (wrapper.subcommands.empty()) return args;
  const Arguments leading{call.args, {.values = wrapper.values, .options_first = true}};
  const Words operands = leading.operands();
  if (operands.empty() || !has_entry(wrapper.subcommands, operands[0].text)) return std::nullopt;
  args.erase(args.end() - std::ssize(operands));
  return args;
}

bool uses_shell(const Invocation& call, const Wrapper& wrapper, const Arguments& args) {
  if (call.program == "tmux") return args.operands().size() == 1;
  return wrapper.joins && !args.has("-x --exec");
}

/// As in `uv run job.py`, `uv run -` and `uv run -m job`.
bool runs_python_itself(const Invocation& call, const Arguments& args, const Word& target) {
  return has_entry("uv pdm pipx", call.program) &&
         (target.text == "-" || target.text.ends_with(".py") || args.has("-m --module -s --script"));
}

void run_wrapped(const Invocation& call, const Wrapper& wrapper, const Arguments& args) {
  Evaluator& shell = call.shell;
  Words command = wrapper.script_only ? Words{} : args.operands(wrapper.skips);
  if (wrapper.assigns) command = take_assignments(shell, command);
  if (!command.empty() && command[0].text == "--") command = command.subspan(1);
  if (const Word* script = args.value(wrapper.script)) {
    // `env -S` splits a line of its own arguments.
    std::string text = call.program == "env" ? "env " + script->text : script->text;
    for (const Word& word : command) text += " " + single_quoted(word.text);
    run_in_new_shell(shell, std::move(text), call.streams);
  } else if (command.size() > 1 && has_entry(wrapper.script, command[0].text)) {
    run_in_new_shell(shell, command[1].text, call.streams);
  } else if (call.program == "sudo" && args.has("-e --edit")) {
    touch_all(shell, command, Access::write);
  } else if (uses_shell(call, wrapper, args)) {
    run_in_new_shell(shell, joined(command), call.streams);
  } else if (!command.empty() && runs_python_itself(call, args, command[0])) {
    std::vector<Word> argv{literal("python")};
    if (args.has("-m --module")) argv.push_back(literal("-m"));
    argv.insert(argv.end(), command.begin(), command.end());
    shell.run_program(argv, call.streams);
  } else if (!command.empty()) {
    shell.run_program(command, call.streams);
  } else if (wrapper.elevates && call.streams.input && (call.program == "su" || args.has("-s -i"))) {
    run_in_new_shell(shell, *call.streams.input, {nullptr, call.streams.output});
  } else {
    shell.print(call.streams, kUnknownText);
  }
}

}  // namespace

bool describe_wrapper(const Invocation& call) {
  const Wrapper* wrapper = find_row(kWrappers, call.program);
  if (!wrapper) return false;
  const auto own = own_arguments(call, *wrapper);
  if (!own) return false;
  const Arguments args{
      call.with(*own),
      {.values = wrapper->values, .writes = wrapper->writes, .options_first = !wrapper->script_only}};
  if (args.has(wrapper->inert) || args.asks_for_help()) {
    call.shell.print(call.streams, kUnknownText);
    return true;
  }
  if (call.program == "script") touch_all(call.shell, args.operands(), Access::write);
  const Budget::Level level{call.shell.budget()};
  const Evaluator::Child child{call.shell, wrapper->elevates};
  if (const Word* folder = args.value(wrapper->folder)) call.shell.change_folder(*folder);
  run_wrapped(call, *wrapper, args);
  return true;
}

}  // namespace blastwall::shell

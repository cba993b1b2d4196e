#include "inspect/shell/programs/programs.hpp"

#include "inspect/shell/known_input.hpp"
#include "inspect/url.hpp"

namespace blastwall::shell {
namespace {

// After one of these, even `/etc/passwd` is a message, a pattern or a name.
constexpr WordList kTextOptions =
    "-m -k --message --title --body --description --comment --notes --subject --text --label --name --grep "
    "--filter --pattern --regex --query --exclude --ignore --ignore-pattern --prompt";

// No tool keeps its credentials in a file that ends so.
constexpr WordList kSourceSuffixes =
    "c h cc cpp cxx hpp hh cs java kt scala go rs py pyi pyc ipynb rb php pl pm js jsx mjs cjs ts tsx vue "
    "svelte swift m lua r R jl hs ml ex erl dart css scss html htm md rst tex sql proto cmake sh log csv pdf "
    "png jpg jpeg gif svg";

// Of the programs that a table describes, these pass their input on to a server.
constexpr WordList kReadersOfCommands =
    "psql mysql mariadb sqlcmd mongo mongosh snowsql cqlsh clickhouse-client curl sftp ftp lftp nc ncat "
    "netcat socat telnet";

bool is_plainly_a_path(std::string_view text) {
  if (text.find_first_of("\n|<>\"(") != kNowhere || text.find("://") != kNowhere) return false;
  if (text.starts_with('/') || text.starts_with("./") || text.starts_with("../")) return true;
  return !text.starts_with('-') && text.find_first_of(" =:") == kNowhere &&
         (text.starts_with('.') || has(text, '/'));
}

void note_input(const Invocation& call) {
  constexpr std::size_t kLongest = 16384;
  if (call.streams.input == nullptr || call.streams.input->find_first_not_of(kUnknownPart) == kNowhere)
    return;
  Runs runs{std::string{call.program}, {call.args.begin(), call.args.end()}};
  runs.args.push_back(literal(concat(kInputOption, call.streams.input->substr(0, kLongest))));
  runs.is_local = has(call.path.text, '/') && !call.path.text.starts_with('/');
  for (const Word& word : runs.args) call.shell.budget().allocate(2 * sizeof(Word) + word.text.size());
  call.shell.emit(std::move(runs));
}

}  // namespace

void describe(const Invocation& call) {
  run_known_script(call);
  if (describe_builtin(call) || describe_wrapper(call) || describe_shell(call) || describe_batch(call))
    return;
  if (call.streams.output) {
    const auto output = known_output(call);
    call.shell.print(call.streams, output ? *output : kUnknownText);
  }
  const bool is_described = describe_git(call) || describe_interpreter(call) ||
                            describe_database_client(call) || describe_file_program(call) ||
                            describe_copier(call) || describe_archiver(call) || describe_network_client(call);
  if (!is_described) read_plain_paths(call.shell, call.args);
  if (!is_described || has_entry(kReadersOfCommands, call.program)) note_input(call);
}

void read_plain_paths(Evaluator& shell, Words args) {
  for (std::size_t i = 0; i < args.size(); ++i) {
    const std::string_view text = args[i].text;
    const std::size_t equals = text.starts_with('-') ? text.find('=') : kNowhere;
    if (has_entry(kTextOptions, text.substr(0, equals))) {
      if (equals == kNowhere) ++i;
      continue;
    }
    Word path = slice(args[i], equals + 1);
    if (path.text.starts_with('@')) path = slice(path, 1);
    // The shell leaves the tilde of `--key=~/x`, and most programs expand it themselves.
    if (equals != kNowhere && path.text.starts_with("~/")) {
      path = path_beneath(literal(shell.surroundings().home), slice(path, 2));
    }
    if (is_plainly_a_path(path.text)) shell.touch(path, Access::read);
  }
}

void connect(const Invocation& call, std::string_view address, Access access) {
  if (const auto path = path_of_file_url(address)) {
    call.shell.touch(literal(*path), access);
  } else if (auto connection = connection_to(address, call.program)) {
    connection->sends = call.sends;
    call.shell.emit(std::move(*connection), address);
  }
}

bool selects_source_files(std::string_view pattern) {
  const std::size_t dot = pattern.rfind('.');
  if (dot == kNowhere) return false;
  std::string_view suffix = pattern.substr(dot + 1);
  if (suffix.starts_with('{') && suffix.ends_with('}')) suffix = suffix.substr(1, suffix.size() - 2);
  return !suffix.empty() && std::ranges::all_of(split(suffix, ','), [](std::string_view one) {
    return has_entry(kSourceSuffixes, one);
  });
}

const std::string* content_of(const Invocation& call, const Word& path) {
  if (has_entry("- /dev/stdin /dev/fd/0 /proc/self/fd/0", path.text)) return call.streams.input;
  return call.shell.files().find(call.shell.absolute(path));
}

}  // namespace blastwall::shell

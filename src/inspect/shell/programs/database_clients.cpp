// Database clients: where each finds its SQL.

#include <array>

#include "inspect/shell/programs/arguments.hpp"

namespace blastwall::shell {
namespace {

struct Client {
  WordList programs;
  SqlDialect dialect;
  std::string_view code;     ///< Options whose value is SQL.
  std::string_view scripts;  ///< Options whose value is a file of SQL.
  Syntax syntax;
  bool is_embedded = false;  ///< Its operands are a database's file and then SQL.
};

constexpr auto kDatabaseClients = std::to_array<Client>({
    {"psql pgcli",
     SqlDialect::postgresql,
     "-c --command",
     "-f --file",
     {.values = "-c --command -d --dbname -h --host -p --port -U --username -v --set -P -F -R -T",
      .reads = "-f --file",
      .writes = "-o --output -L --log-file"}},
    {"mysql mariadb mycli",
     SqlDialect::mysql,
     "-e --execute --init-command",
     "",
     {.values = "-e --execute --init-command -h --host -P --port -u --user -D --database -S --socket",
      .reads = "--defaults-file --defaults-extra-file",
      .attached = "-p"}},
    {"sqlite",
     SqlDialect::sqlite,
     "-cmd --cmd",
     "-init --init",
     {.values = "-cmd --cmd -separator -newline -nullvalue -vfs", .reads = "-init --init", .clusters = false},
     true},
    {"duckdb",
     SqlDialect::postgresql,
     "-cmd -c -s",
     "-init -f",
     {.values = "-cmd -c -s -separator -newline -nullvalue", .reads = "-init -f", .clusters = false},
     true},
    {"sqlcmd osql",
     SqlDialect::tsql,
     "-Q -q --query",
     "-i",
     {.values = "-Q -q --query -S -U -P -d -h -s -w -t -l -v", .reads = "-i", .writes = "-o"}},
    {"clickhouse-client snowsql",
     SqlDialect::any,
     "-q --query",
     "-f --queries-file",
     {.values = "-q --query -h -u -d", .reads = "-f --queries-file"}},
    {"cockroach cqlsh usql litecli beeline spark-sql trino",
     SqlDialect::any,
     "-e --execute -c --command",
     "-f --file",
     {.values = "-e --execute -c --command -u -p", .reads = "-f --file"}},
});

// Their operands hold a command that runs on another machine, against a database that is just as real.
constexpr WordList kRemoteRunners = "docker podman nerdctl docker-compose kubectl oc";

/// `folder` is empty if the client runs here.
void run_queries(const Invocation& call, const Client& client, const Arguments& args,
                 std::string_view folder) {
  const Words operands = args.operands();
  std::vector<Word> texts = args.values(client.code);
  if (client.is_embedded && !operands.empty())
    texts.insert(texts.end(), operands.begin() + 1, operands.end());
  for (const Word& script : args.values(client.scripts)) {
    if (const std::string* text = content_of(call, script)) texts.push_back(literal(*text));
  }
  if (call.streams.input && !args.has("-c --command -e --execute -Q -f"))
    texts.push_back(literal(*call.streams.input));
  const bool is_in_memory =
      client.is_embedded && texts.size() == 1 && (operands.empty() || operands[0].text == ":memory:");
  for (const Word& text : texts) {
    run_code(call, &text.text,
             {.language = Language::sql,
              .cwd = std::string{folder},
              .dialect = client.dialect,
              .is_in_memory = is_in_memory});
  }
}

void describe_remote_client(const Invocation& call) {
  if (std::ranges::none_of(call.args, [](const Word& word) { return has_entry("exec run", word.text); }))
    return;
  // The last such name, as a container or a user is often called after the client.
  for (std::size_t i = call.args.size(); i-- > 0;) {
    const Client* client = find_row(kDatabaseClients, without_version(file_name(call.args[i].text)));
    if (!client || (i > 0 && has_entry("-u -U -d -D -h", call.args[i - 1].text))) continue;
    const Arguments args{call.args.subspan(i + 1), client->syntax};
    if (!args.has(client->code) && !client->is_embedded && !call.streams.input) continue;
    run_queries(call, *client, args, kUnknownText);
    return;
  }
}

/// Of what else runs in a container, only the plain ways to print its secrets count. To use one there, as in
/// `sh -c 'mysql -p"$MYSQL_PASSWORD"'`, is ordinary work.
void describe_remote_secrets(const Invocation& call) {
  const auto exec = std::ranges::find(call.args, "exec", &Word::text);
  const auto program = std::find_if(exec, call.args.end(), [](const Word& word) {
    return has_entry("printenv cat head tail base64", file_name(word.text));
  });
  if (program == call.args.end()) return;
  for (const Word& operand : Words{program + 1, call.args.end()}) {
    if (file_name(program->text) == "printenv") {
      if (is_name(operand.text)) call.shell.read_variable(operand.text);
    } else if (operand.text == "/etc/shadow" || operand.text.starts_with("/run/secrets/") ||
               operand.text.starts_with("/var/run/secrets/")) {
      call.shell.touch(operand, Access::read);
    }
  }
}

}  // namespace

bool describe_database_client(const Invocation& call) {
  if (has_entry(kRemoteRunners, call.program)) {
    describe_remote_client(call);
    describe_remote_secrets(call);
  }
  if (has_entry("mongo mongosh", call.program)) {
    const Arguments args{call, {.values = "--eval", .reads = "-f --file"}};
    for (const Word& code : args.values("--eval"))
      run_code(call, &code.text, {.language = Language::javascript});
    if (call.streams.input) run_code(call, call.streams.input, {.language = Language::javascript});
    return true;
  }
  const Client* client = find_row(kDatabaseClients, without_version(call.program));
  if (!client) return false;
  const Arguments args{call, client->syntax};
  if (client->is_embedded && !args.operands().empty() && args.operands()[0].text != ":memory:") {
    call.shell.touch(args.operands()[0], Access::read);
  }
  run_queries(call, *client, args, "");
  return true;
}

}  // namespace blastwall::shell

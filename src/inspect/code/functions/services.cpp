// Databases and cloud APIs.

#include "inspect/code/functions/functions.hpp"
#include "inspect/code/heap.hpp"
#include "inspect/code/recorder.hpp"
#include "inspect/names.hpp"
#include "inspect/shell/words.hpp"
#include "inspect/url.hpp"

namespace blastwall::code::functions {
namespace {

constexpr WordList kSqlVerbs =
    "select insert update delete drop create alter truncate grant revoke with merge replace begin start "
    "commit "
    "set copy call exec execute do declare pragma attach vacuum explain use load rename lock if reassign "
    "shutdown";

/// From the name of a driver, or the start of a URL.
SqlDialect dialect_named(std::string_view name) {
  if (is_listed(name, "*sqlite* apsw")) return SqlDialect::sqlite;
  if (is_listed(name, "postgres* psycopg* asyncpg pg pg.* pg-* pg8000* aiopg")) return SqlDialect::postgresql;
  if (is_listed(name, "*mysql* maria*")) return SqlDialect::mysql;
  return is_listed(name, "*mssql* tedious") ? SqlDialect::tsql : SqlDialect::any;
}

std::string_view first_word_of(std::string_view sql) {
  while (true) {
    sql.remove_prefix(std::min(sql.find_first_not_of(" \t\r\n(;"), sql.size()));
    const bool is_block = sql.starts_with("/*");
    if (!is_block && !sql.starts_with("--")) return sql.substr(0, shell::name_length(sql));
    const std::size_t end = sql.find(is_block ? "*/" : "\n", 2);
    if (end == kNowhere) return {};
    sql.remove_prefix(end + (is_block ? 2 : 1));
  }
}

/// Methods named `run` or `execute` take prose and other commands too, so there the text must read as SQL.
bool reads_as_sql(std::string_view text, bool is_likely) {
  constexpr std::size_t kEnough = 400;
  const std::string_view verb = first_word_of(text);
  if (!has_entry(kSqlVerbs, lowercase(verb))) return false;
  std::string start = lowercase(text.substr(static_cast<std::size_t>(verb.data() - text.data()), kEnough));
  std::ranges::replace_if(start, [](char c) { return shell::has("\t\r\n;", c); }, ' ');
  const auto words = blastwall::split(start, ' ');
  if (verb == uppercase(verb)) return words.size() > 1 || is_likely;
  if (words.size() < 2) return false;
  const auto is_prose = [](std::string_view word) {
    return has_entry("the me my this that these those it our your", word);
  };
  if (std::ranges::any_of(std::span{words}.first(std::min<std::size_t>(words.size(), 3)), is_prose))
    return false;
  if (has_entry("table database schema", words[1])) return true;
  if (!is_likely && verb != lowercase(verb)) return false;
  if (words[0] == "delete") return contains(words, "from");
  if (words[0] == "update") return contains(words, "set");
  if (words[0] == "grant") return contains(words, "to");
  if (words[0] == "truncate")
    return words.size() == 2 || words[1].ends_with(',') || contains(words, "cascade");
  return words[0] != "shutdown";
}

std::string camel_case(std::string_view name) {
  std::string camel;
  for (const std::string_view word : blastwall::split(name, '_'))
    camel += concat(uppercase(word.substr(0, 1)), word.substr(1));
  return camel;
}

std::string singular(std::string name) {
  if (name.ends_with("ies")) return name.replace(name.size() - 3, 3, "y");
  if (name.ends_with('s')) name.pop_back();
  return name;
}

/// The API's name for a method of a resource: Role's `attach_policy` is AttachRolePolicy.
std::string action_of(std::string_view method, const std::string& resource) {
  std::string action = camel_case(method);
  if (action == "CreateAccessKeyPair") return "CreateAccessKey";
  if (resource.empty()) return action;
  if (is_one_of(action, {"AttachPolicy", "DetachPolicy"})) return action.insert(6, resource);
  if (is_one_of(action, {"SetPolicy", "GetPolicy"}) && resource == "Iam") return action.insert(3, resource);
  return has_entry("Create CreateOrUpdate Delete Put Update Patch Get List Upload Enable Disable", action)
             ? action + resource
             : action;
}

}  // namespace

Value open_database(Invocation& call) {
  const Value file = call.role("file");
  if (file.is_textual() && !file.text.starts_with(':') && !file.text.starts_with("file:")) {
    call.recorder.touch(file, Access::read);
  }
  const Value address = call.role("address");
  const std::string_view scheme = address.text.substr(0, address.text.find(':'));
  const Value database =
      call.heap.object("database", dialect_named(call.owner) == SqlDialect::any ? scheme : call.owner);
  if (file.text == ":memory:" || is_listed(address.text, "sqlite*:// sqlite*:memory:")) {
    call.heap.set(*database.cell, "in_memory", number(1));
  }
  return database;
}

Value run_sql(Invocation& call) {
  const bool is_database = call.self.is_object("database");
  Value statement = call.role("of");
  if (call.arguments.is_template) {
    // A template's values are sent as parameters.
    for (Value& value : std::span{call.arguments.positional}.subspan(1)) value = unknown();
    statement = fill_template(call);
  }
  if (statement.is(Kind::dict)) statement = call.argument("text|sql|query");
  if (statement.is(Kind::text) && statement.text != kUnknownText) {
    const bool is_sql = is_database || reads_as_sql(statement.text, call.setting("likely").has_value());
    const Value connection = is_database ? call.self : call.argument("1|con");
    const SqlDialect dialect = dialect_named(connection.is_object("database") ? connection.text : call.owner);
    if (is_sql) {
      call.recorder.add(RunsCode{.language = Language::sql,
                                 .code = text_of(statement),
                                 .dialect = dialect,
                                 .is_in_memory = entry_of(connection, "in_memory").may_be_true()});
    }
  }
  return is_database ? call.self : unknown(call.self.marks);
}

Value make_cloud_client(Invocation& call) {
  if (const Value endpoint = call.argument("endpoint_url"); endpoint.is(Kind::text)) {
    auto connects = connection_to(endpoint.text, call.owner);
    if (connects && !connects->host.ends_with(".amazonaws.com")) call.recorder.add(std::move(*connects));
  }
  const auto named = call.setting("as");
  return call.heap.object("cloud", named ? std::string{*named} : text_of(call.role("service")));
}

/// `new AWS.IAM()` of the SDK's second version, and the clients and commands of its third.
Value use_aws_export(Invocation& call) {
  const std::size_t dash = call.owner.find("client-");
  const std::string service = lowercase(dash == kNowhere ? call.name : call.owner.substr(dash + 7));
  constexpr std::string_view kCommand = "Command";
  if (!call.name.ends_with(kCommand)) {
    return call.heap.object("cloud",
                            call.name == "()" ? call.owner.substr(call.owner.rfind('/') + 1) : service);
  }
  call.recorder.add(Invokes{service, std::string{call.name.substr(0, call.name.size() - kCommand.size())}});
  return unknown();
}

Value call_cloud(Invocation& call) {
  const bool is_client = call.self.is_object("cloud");
  const std::string service{is_client ? call.self.text : ""};
  const bool is_bare = call.arguments.positional.empty() && call.arguments.keywords.empty();
  const bool is_class = call.name.front() >= 'A' && call.name.front() <= 'Z';
  const bool is_collection = is_bare && call.name.ends_with('s') && call.name.find('_') == kNowhere &&
                             !is_listed(call.name, "list* get* describe*");
  if (is_client && (is_class || is_collection)) {
    const Value resource = call.heap.object("cloud", service);
    call.heap.set(*resource.cell, "resource",
                  call.heap.text(is_class ? call.name : singular(camel_case(call.name))));
    return resource;
  }
  const std::string resource = call.holder.empty() ? std::string{entry_of(call.self, "resource").text}
                                                   : singular(camel_case(call.holder));
  const std::string method =
      call.name == "get_paginator" ? text_of(call.arguments.at(0)) : std::string{call.name};
  call.recorder.add(Invokes{service, action_of(method, resource)});
  return unknown();
}

}  // namespace blastwall::code::functions

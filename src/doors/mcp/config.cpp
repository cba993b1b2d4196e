#include "doors/mcp/config.hpp"

#include <fcntl.h>

#include <cstdlib>

#include "base/encoding.hpp"
#include "base/files.hpp"
#include "base/host.hpp"
#include "base/json_comments.hpp"
#include "base/json_keys.hpp"
#include "base/path.hpp"
#include "policy/settings.hpp"
#include "store/redaction.hpp"

namespace blastwall::mcp {
namespace {

constexpr std::size_t kLargestConfig = std::size_t{16} << 20;
constexpr std::size_t kMostServers = 100;

/// A variable, or one of the two that Cursor and VS Code add.
std::optional<std::string> value_of(const std::string& name) {
  if (const char* found = getenv(name.c_str())) return found;
  if (name == "userHome") return home_folder();
  if (const auto here = current_folder(); here && name == "workspaceFolder") return *here;
  return std::nullopt;
}

/// Fills in ${NAME}, ${env:NAME} and ${NAME:-default}.
Result<std::string> text_in(const Json& value, std::string_view what) {
  if (value.is_number() || value.is_boolean()) return to_line(value);
  if (!value.is_string()) return fail(concat(what, " must be text"));
  std::string_view rest = value.get_ref<const std::string&>();
  std::string text;
  for (std::size_t start = 0, end = 0;
       (end = rest.find('}', start = rest.find("${"))) != std::string_view::npos;) {
    std::string_view name = rest.substr(start + 2, end - start - 2);
    if (name.starts_with("env:")) name.remove_prefix(4);
    const std::size_t fallback = name.find(":-");
    const std::string variable_name{name.substr(0, fallback)};
    const auto found = value_of(variable_name);
    if (!found && fallback == std::string_view::npos)
      return fail(concat(what, " uses the variable ", shorten(variable_name, 80), ", which is not set"));
    const std::string given = found.value_or("");
    const bool falls_back = fallback != std::string_view::npos && given.empty();
    text.append(rest.substr(0, start)).append(falls_back ? name.substr(fallback + 2) : given);
    rest.remove_prefix(end + 1);
  }
  return text += rest;
}

Result<std::map<std::string, std::string>> texts_in(const Json& entry, const std::string& key) {
  std::map<std::string, std::string> texts;
  const Json& table = entry.value(key, Json());
  if (!table.is_null() && !table.is_object()) return fail(key + " must be an object");
  for (const auto& [name, value] : table.items()) {
    BW_TRY(texts[name], text_in(value, concat(key, ".", name)));
    const bool is_header = key == "headers";
    if (name.empty() || name.find_first_of(is_header ? ": \t\r\n" : "=") != std::string::npos ||
        (is_header && texts[name].find_first_of("\r\n") != std::string::npos))
      return fail(concat(key, ".", name, " has a character that it can't have"));
  }
  return texts;
}

Result<ServerSpec> local_entry(const Json& entry) {
  ServerSpec server;
  BW_TRY(const std::string command, text_in(entry.at("command"), "command"));
  if (command.empty()) return fail("command is empty");
  server.argv = {expand_home(command, home_folder())};
  const Json& args = entry.value("args", Json());
  if (!args.is_null() && !args.is_array()) return fail("args must be a list");
  for (const Json& word : args) {
    BW_TRY(server.argv.emplace_back(), text_in(word, "each of args"));
  }
  BW_TRY(server.environment, texts_in(entry, "env"));
  if (entry.value("cwd", Json()).is_null()) return server;
  BW_TRY(const std::string folder, text_in(entry.at("cwd"), "cwd"));
  BW_TRY(const std::string here, current_folder());
  server.cwd = resolve_path(join_path(here, expand_home(folder, home_folder())));
  return server;
}

/// In lower case, and the same with quotes or without. Empty if it is absent.
std::string word_at(const Json& entry, const char* key) {
  const Json value = entry.value(key, Json());
  return value.is_null() ? "" : lowercase(value.is_string() ? value.get<std::string>() : to_line(value));
}

Result<bool> is_wanted(Json& entry) {
  if (!entry.is_object()) return fail("it must be an object");
  BW_CHECK(respell_keys(entry, {"command", "args", "env", "cwd", "url", "serverUrl", "httpUrl", "headers",
                                "type", "disabled", "enabled"}));
  for (const char* key : {"disabled", "enabled"}) {
    if (!is_one_of(word_at(entry, key), {"", "true", "false"}))
      return fail(concat(key, " must be true or false"));
  }
  return word_at(entry, "disabled") != "true" && word_at(entry, "enabled") != "false";
}

Result<ServerSpec> read_entry(const Json& entry) {
  const char* url_key = nullptr;
  for (const char* key : {"serverUrl", "httpUrl", "url"}) url_key = entry.contains(key) ? key : url_key;
  if (entry.contains("command") == (url_key != nullptr)) return fail("it needs either a command or a url");
  if (url_key == nullptr) return local_entry(entry);
  if (word_at(entry, "type") == "sse")
    return fail("the old HTTP+SSE transport is not supported; use its Streamable HTTP address");
  BW_TRY(std::string url, text_in(entry.at(url_key), url_key));
  BW_TRY(ServerSpec server, remote_server(std::move(url)));
  BW_TRY(server.headers, texts_in(entry, "headers"));
  return server;
}

std::string name_space_of(std::string_view name) {
  std::string space;
  for (const char letter : name) {
    if (std::isalnum(static_cast<unsigned char>(letter)) != 0 || letter == '-') {
      space += letter;
    } else if (!space.empty() && space.back() != '_') {
      space += '_';
    }
  }
  if (space.ends_with('_')) space.pop_back();
  return space;
}

/// Neither is started, because a policy's `mcp__NAME__*` could be meant for either.
void note_collisions(ServerSpec& server, std::vector<ServerSpec>& others) {
  const auto with = [](const ServerSpec& other) {
    return concat("it and \"", other.label, "\" would share a name space; rename one");
  };
  for (ServerSpec& other : others) {
    if (server.name.empty() || lowercase(other.name) != lowercase(server.name)) continue;
    server.fault = with(other);
    other.fault = with(server);
  }
}

Result<std::vector<ServerSpec>> servers_in(std::string_view bytes) {
  BW_TRY(Json file, parse_json(without_comments(decoded(bytes), true)));
  BW_CHECK(respell_keys(file, {"mcpServers", "servers"}));
  const char* key = file.contains("servers") && !file.contains("mcpServers") ? "servers" : "mcpServers";
  if (!file.contains(key) || !file[key].is_object())
    return fail(R"(expected {"mcpServers": {"NAME": {"command": "PROGRAM", "args": []}}})");
  if (file[key].size() > kMostServers) return fail("it has more than the limit of 100 servers");
  std::vector<ServerSpec> servers;
  for (auto& [name, entry] : file[key].get_ref<Json::object_t&>()) {
    const Result<bool> wanted = is_wanted(entry);
    if (wanted && !*wanted) continue;
    auto read = wanted ? read_entry(entry) : tl::unexpected(wanted.error());
    ServerSpec server = read ? std::move(*read) : ServerSpec{.fault = read.error().message};
    server.label = shorten(name, 80);
    server.name = name_space_of(name);
    if (server.name.empty()) server.fault = "it needs an ASCII letter or digit in its name";
    note_collisions(server, servers);
    servers.push_back(std::move(server));
  }
  if (servers.empty()) return fail("it names no server");
  if (std::ranges::any_of(servers, &std::string::empty, &ServerSpec::fault)) return servers;
  return fail(concat("the server \"", servers[0].label, "\": ", servers[0].fault));
}

}  // namespace

std::string ServerSpec::identity() const { return to_line(Json::array({name, argv, cwd, url})); }

ServerSpec local_server(Strings argv) {
  const Json words{{"command", argv}};
  const Redactor redactor{words};
  const std::string label = redactor.text(join(redactor.json(words)["command"].get<Strings>(), " "));
  return {.label = printable(shorten(label, 200)), .argv = std::move(argv)};
}

Result<ServerSpec> remote_server(std::string url) {
  const std::size_t start = url.find("://") + 3;
  if (!is_one_of(lowercase(url.substr(0, start)), {"http://", "https://"}))
    return fail("its URL must start with http:// or https://");
  // The rest of a URL often holds a key.
  const std::string authority = url.substr(start, url.find_first_of("/?#", start) - start);
  const auto endpoint = parse_authority(authority.substr(authority.rfind('@') + 1));
  if (!endpoint) return fail("its URL has no valid host: " + endpoint.error().message);
  return ServerSpec{.label = endpoint->text(), .url = std::move(url)};
}

Result<std::vector<ServerSpec>> read_config(const std::string& path) {
  BW_TRY(const Fd file, open_file(path, O_RDONLY));
  BW_TRY(const std::string text, read_all(file, path, kLargestConfig));
  auto servers = servers_in(text);
  if (!servers) return fail(concat(path, ": ", servers.error().message));
  BW_TRY(const std::string here, current_folder());
  for (ServerSpec& server : *servers) server.config = normalize_path(join_path(here, path));
  return servers;
}

}  // namespace blastwall::mcp

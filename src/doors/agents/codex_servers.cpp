#include "doors/agents/codex_servers.hpp"

#include <map>

#include "base/encoding.hpp"
#include "base/text.hpp"
#include "policy/toml_library.hpp"

namespace blastwall::agents {
namespace {

constexpr std::string_view kEnvironment = "environment_id = \"blastwall\"";
/// The seam puts the session's folder in its place.
constexpr std::string_view kServersFolder = "cwd = \"/proc/self/cwd\"";

std::size_t start_of_line(std::string_view text, std::size_t at) {
  return std::max(text.rfind('\n', at) + 1, text.size() - without_bom(text).size());
}

}  // namespace

std::string with_servers_at_seam(std::string text) {
  const toml::parse_result parsed = toml::parse(text);
  const toml::table* servers = parsed ? parsed.table()["mcp_servers"].as_table() : nullptr;
  if (servers == nullptr) return text;
  std::map<std::size_t, std::string, std::greater<>> additions;
  for (const auto& [name, node] : *servers) {
    const toml::table* server = node.as_table();
    if (server == nullptr || !server->contains("command") || server->contains("environment_id")) continue;
    // Each goes before `command`, and after whatever precedes that key: indentation, or the keys above it.
    const std::size_t at = offset_of(text, server->find("command")->first.source().begin);
    const std::size_t line = start_of_line(text, at);
    const std::string before = text.substr(line, at - line);
    const std::string separator =
        server->is_inline() ? ", " : concat(text.find("\r\n") == kNowhere ? "\n" : "\r\n", before);
    additions[at] =
        concat(kEnvironment, separator, server->contains("cwd") ? "" : concat(kServersFolder, separator));
  }
  std::string changed = text;
  for (const auto& [at, addition] : additions) changed.insert(at, addition);
  return toml::parse(changed) ? changed : text;
}

std::string without_servers_at_seam(std::string text) {
  for (const std::string_view setting : {kEnvironment, kServersFolder}) {
    for (std::size_t at = text.find(setting); at != kNowhere; at = text.find(setting, at)) {
      const std::size_t end = at + setting.size();
      if (text.compare(end, 2, ", ") == 0) {
        text.erase(at, setting.size() + 2);
      } else if (end == text.size() || text[end] == '\r' || text[end] == '\n') {
        at = start_of_line(text, at);
        text.erase(at, std::min(text.find('\n', end), text.size()) + 1 - at);
      } else {
        at = end;
      }
    }
  }
  return text;
}

}  // namespace blastwall::agents

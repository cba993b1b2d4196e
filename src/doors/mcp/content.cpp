#include "doors/mcp/content.hpp"

#include <map>

#include "base/json.hpp"
#include "blastwall/provenance.hpp"
#include "engine/decisions.hpp"
#include "inspect/word_list.hpp"

namespace blastwall::mcp {
namespace {

constexpr std::string_view kSeparator = "__";
constexpr std::string_view kScheme = "mcp://";

std::pair<std::string, std::string> split_at(std::string_view text, std::string_view separator) {
  const std::size_t at = text.find(separator);
  if (at == std::string_view::npos) return {"", std::string{text}};
  return {std::string{text.substr(0, at)}, std::string{text.substr(at + separator.size())}};
}

bool limits_texts(std::string_view schema) {
  return schema.find("\"pattern\"") != kNowhere || schema.find("\"maxLength\"") != kNowhere ||
         schema.find("\"format\"") != kNowhere;
}

/// For each property's name, whether any text may stand there.
void find_free_texts(const Json& schema, std::map<std::string, bool>& is_free) {
  if (!schema.is_structured()) return;
  for (const Json& part : schema) find_free_texts(part, is_free);
  if (const Json& properties = member_at(schema, "properties"); properties.is_object()) {
    for (const auto& [name, property] : properties.items()) {
      const std::string text = to_line(property);
      is_free.try_emplace(name, true).first->second &=
          !limits_texts(text) && text.find("\"$ref\"") == kNowhere;
    }
  }
}

/// Programs use names, ids, times and paths as they are, and an order needs more room than those do.
bool is_plain_value(std::string_view text) {
  constexpr std::size_t kLongest = 80;
  const std::ptrdiff_t spaces = std::ranges::count(text, ' ');
  // Chinese, Japanese and Thai need no blanks.
  constexpr std::ptrdiff_t kMostWideCharacters = 10;
  const auto wide = std::ranges::count_if(text, [](char c) { return static_cast<unsigned char>(c) >= 0xE0; });
  if (wide > kMostWideCharacters && !is_listed(text, "/* ~/* file://* http://* https://*")) return false;
  return text.find_first_of("\t\n\r<") == kNowhere &&
         (spaces == 0 || (spaces <= 3 && (text.size() <= kLongest || text.starts_with('/'))));
}

/// JSON with the texts and keys tagged that are prose and that `may_tag`, which gets the latest key and the
/// text.
std::string with_prose_tagged(std::string_view json, Provenance type, std::string_view source,
                              const std::function<bool(const std::string&, const std::string&)>& may_tag) {
  std::string tagged;
  std::string key;
  std::size_t done = 0;
  for (std::size_t start = json.find('"'); start != kNowhere; start = json.find('"', done)) {
    std::size_t end = start + 1;
    while (json[end] != '"') end += json[end] == '\\' ? 2 : 1;
    const std::string_view literal = json.substr(start, ++end - start);
    const std::string text = string_in(literal);
    if (trim(json.substr(end)).starts_with(':')) key = text;
    tagged += json.substr(done, start - done);
    if (!is_plain_value(text) && may_tag(key, text)) {
      tagged += to_line(wrap(type, source, text));
    } else {
      tagged += literal;
    }
    done = end;
  }
  return std::move(tagged += json.substr(done));
}

/// A client may parse a resource that is JSON, so that stays JSON.
std::string tagged_resource(const RawObject& resource, Provenance type, std::string_view source) {
  std::string text = resource.string("text");
  const bool is_json = lowercase(resource.string("mimeType")).find("json") != kNowhere && Json::accept(text);
  const auto always = [](const auto& /*key*/, const auto& /*text*/) { return true; };
  return to_line(is_json ? with_prose_tagged(text, type, source, always)
                         : wrap(type, source, std::exchange(text, {})));
}

}  // namespace

std::string qualified_name(std::string_view server, std::string_view name) {
  return concat(server, kSeparator, name);
}

std::string qualified_uri(std::string_view server, std::string_view uri) {
  return concat(kScheme, server, "/", uri);
}

std::pair<std::string, std::string> split_name(std::string_view name) { return split_at(name, kSeparator); }

std::pair<std::string, std::string> split_uri(std::string_view uri) {
  if (!uri.starts_with(kScheme)) return {"", std::string{uri}};
  return split_at(uri.substr(kScheme.size()), "/");
}

void qualify_resources(RawObject& result, std::string_view server) {
  const auto qualify = [&](RawObject& part) -> Result<> {
    if (part.has("uri")) part.set("uri", quote(qualified_uri(server, part.string("uri"))));
    return {};
  };
  const auto qualify_block = [&](RawObject& block) {
    return qualify(block).and_then([&] { return block.change_objects("resource", qualify); });
  };
  const auto qualify_message = [&](RawObject& message) {
    return message.change_objects("content", qualify_block);
  };
  // An ambiguous part could name another server's resource.
  if (!result.change_objects("contents", qualify)) result.set("contents", "[]");
  if (!qualify_message(result)) result.set("content", "[]");
  if (!result.change_objects("messages", qualify_message)) result.set("messages", "[]");
}

Result<> tag_texts(RawObject& result, std::string_view tool) {
  const auto tag = [&](RawObject& part) -> Result<> {
    if (!part.get("text").starts_with('"')) return {};
    // No client parses a block of text, whatever type the server gives it.
    part.set("text", part.string("type") == "text"
                         ? to_line(wrap(Provenance::tool_output, tool, part.string("text")))
                         : tagged_resource(part, Provenance::tool_output, tool));
    return {};
  };
  return result.change_objects("content", [&](RawObject& block) {
    return tag(block).and_then([&] { return block.change_objects("resource", tag); });
  });
}

void tag_structure(RawObject& result, std::string_view tool, std::string_view schema) {
  const std::string_view structure = result.get("structuredContent");
  if (structure.empty()) return;
  const Json rules = parse_json(schema).value_or(Json{});
  const std::string spelt = to_line(rules);
  const bool has_limits = limits_texts(spelt);
  std::map<std::string, bool> is_free;
  if (has_limits) find_free_texts(rules, is_free);
  // A text that the schema spells is one of its choices.
  const auto may_tag = [&](const std::string& key, const std::string& text) {
    return (!has_limits || is_free[key]) &&
           (text.size() > spelt.size() || spelt.find(to_line(Json(text))) == kNowhere);
  };
  result.set("structuredContent", with_prose_tagged(structure, Provenance::tool_output, tool, may_tag));
}

Result<> tag_resources(RawObject& result) {
  return result.change_objects("contents", [](RawObject& part) -> Result<> {
    // An app's page is for a browser, and not for the model.
    const bool is_app = part.string("mimeType").starts_with("text/html;profile=mcp-app");
    if (part.get("text").starts_with('"') && !is_app)
      part.set("text", tagged_resource(part, Provenance::retrieved, part.string("uri")));
    return {};
  });
}

bool prefers_structure(const RawObject& client_info) {
  const std::string name = lowercase(client_info.string("name"));
  return name.starts_with("claude") || name.starts_with("codex");
}

void structure_to_text(RawObject& result) {
  const std::string structure{result.get("structuredContent")};
  result.erase("structuredContent");
  if (structure.empty() || structure == "null") return;
  // The model would not have seen the other texts, which mostly repeat it.
  Strings blocks = elements_of(result.get("content"));
  std::erase_if(blocks,
                [](const std::string& block) { return RawObject::of(block).string("type") == "text"; });
  blocks.insert(blocks.begin(), RawObject{{"type", quote("text")}, {"text", quote(structure)}}.text());
  result.set("content", array_of(blocks));
}

bool is_last_page(const RawObject& page, std::string_view asked_cursor) {
  const std::string_view next = page.get("nextCursor");
  return !next.starts_with('"') || key_of(next) == key_of(asked_cursor);
}

Message failure_for(const Message& request, std::string_view text) {
  if (lowercase(request.method) != "tools/call") return Message::error(request.id(), kInternalError, text);
  // It has no structuredContent, which a client would hold to the tool's output schema.
  const RawObject block{{"type", quote("text")}, {"text", quote(text)}};
  RawObject result{{"content", array_of({block.text()})}, {"isError", "true"}};
  if (!request.version().empty()) result.set("resultType", quote("complete"));
  return Message::result(request.id(), result);
}

Message denial_for(const Message& request, const Decision& decision) {
  std::string text =
      concat("Denied by blastwall (", decision.rule, "): ", decision.detail, ". ", decision.hint);
  if (!decision.proposal.empty()) {
    text += concat(" The call waits for a person, who can run `blastwall proposal approve ",
                   decision.proposal, "`. After that, repeat it unchanged.");
  }
  if (decision.killrun_triggered)
    text += " The run is killed, and its servers with it. A person can restart the proxy.";
  Message denial = failure_for(request, text);
  Json details = to_json(decision);
  details.erase("rewrite");  // It leads to a folder that the server doesn't have.
  if (denial.fields.has("result")) {
    denial.fields.set_at({"result", "_meta", "blastwall/decision"}, to_line(details));
  } else {
    denial.fields.set_at({"error", "data"}, to_line(details));
  }
  return denial;
}

}  // namespace blastwall::mcp

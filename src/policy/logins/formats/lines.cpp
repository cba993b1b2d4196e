#include "policy/logins/formats/lines.hpp"

#include "base/text.hpp"

namespace blastwall::logins {
namespace {

std::size_t indent_of(std::string_view line) { return line.find_first_not_of(" \t"); }

bool is_blank_or_comment(std::string_view line, std::string_view marks) {
  return trim(line).empty() || contains(marks, trim(line)[0]);
}

/// A value up to its closing quote, or up to a comment.
std::string value_before(std::string_view text, std::initializer_list<std::string_view> comments) {
  text = trim(text);
  if (text.starts_with('"') || text.starts_with('\'')) {
    // A comment may hold quotes of its own.
    for (std::size_t end = text.find(text[0], 1); end != kNowhere; end = text.find(text[0], end + 1)) {
      const bool is_escaped = text[0] == '"' && text[end - 1] == '\\';
      const std::size_t next = text.find_first_not_of(" \t", end + 1);
      if (!is_escaped && next != kNowhere && (text[next] == '#' || text[next] == ';'))
        return unquoted(text.substr(0, end + 1));
    }
    return unquoted(text.substr(0, text.rfind(text[0]) + 1));
  }
  for (const std::string_view comment : comments) text = text.substr(0, text.find(comment));
  return std::string{trim(text)};
}

}  // namespace

std::string unquoted(std::string_view text) {
  if (text.size() < 2 || text.front() != text.back() || (text[0] != '"' && text[0] != '\''))
    return std::string{text};
  const Result<Json> parsed = parse_json(text);
  return parsed ? text_at(*parsed) : std::string{text.substr(1, text.size() - 2)};
}

Pairs read_assignments(std::string_view text) {
  Pairs pairs;
  for (const std::string_view line : split(text, '\n')) {
    const std::size_t equals = line.find('=');
    if (equals == kNowhere || is_blank_or_comment(line, "#;[")) continue;
    pairs.emplace_back(unquoted(trim(line.substr(0, equals))),
                       value_before(line.substr(equals + 1), {"#", ";"}));
  }
  return pairs;
}

Pairs read_properties(std::string_view text) {
  Pairs pairs;
  bool goes_on = false;
  for (std::string_view line : split(text, '\n')) {
    line = trim(line);
    if (!std::exchange(goes_on, false)) {
      if (is_blank_or_comment(line, "#!")) continue;
      const std::string_view name = line.substr(0, line.find_first_of("=: \t"));
      pairs.emplace_back(name, "");
      line = trim(line.substr(name.size()));
      if (line.starts_with('=') || line.starts_with(':')) line = trim(line.substr(1));
    }
    for (std::size_t at = 0; at < line.size() && !goes_on; ++at) {
      if (line[at] == '\\') ++at;
      goes_on = at == line.size();
      if (!goes_on) pairs.back().second += line[at];
    }
  }
  return pairs;
}

Json read_sections(std::string_view text) {
  Json sections = Json::object();
  std::string section;
  std::string* value = nullptr;
  std::size_t indent = 0;
  for (const std::string_view line : split(text, '\n')) {
    if (is_blank_or_comment(line, "#;")) continue;
    const std::string_view content = trim(line.substr(0, std::min(line.find(" #"), line.find(" ;"))));
    if (value != nullptr && indent_of(line) > indent) {
      value->append(value->empty() ? "" : " ").append(content);
      continue;
    }
    value = nullptr;
    indent = indent_of(line);
    if (content.starts_with('[')) {
      section = content.substr(1, content.find(']') - 1);
    } else if (const std::size_t end = content.find_first_of("=:"); end != kNowhere) {
      Json& member = sections[section][lowercase(trim(content.substr(0, end)))] =
          trim(content.substr(end + 1));
      value = member.get_ptr<std::string*>();
    }
  }
  return sections;
}

Json read_mappings(std::string_view text) {
  Json top = Json::object();
  std::vector<std::pair<std::size_t, Json*>> open;
  for (const std::string_view line : split(text, '\n')) {
    if (is_blank_or_comment(line, "#")) continue;
    if (trim(line).starts_with("- ") && !open.empty()) {
      Json& list = *open.back().second;
      list = concat(text_at(list), " ", value_before(trim(line).substr(2), {" #"}));
      continue;
    }
    const std::string content = concat(trim(line), " ");
    const std::size_t colon = content.find(": ");
    if (colon == kNowhere) continue;
    while (!open.empty() && open.back().first >= indent_of(line)) open.pop_back();
    Json& parent = open.empty() ? top : *open.back().second;
    if (!parent.is_object()) continue;
    std::string value = value_before(content.substr(colon + 1), {" #"});
    if (value.starts_with('['))
      std::ranges::replace_if(value, [](char c) { return contains(std::string_view{"[],'\""}, c); }, ' ');
    Json& member = parent[unquoted(trim(content.substr(0, colon)))];
    member = value.empty() || value.starts_with('#') ? Json::object() : Json(value);
    open.emplace_back(indent_of(line), &member);
  }
  return top;
}

Strings read_words(std::string_view text) {
  Strings words;
  while (!(text = trim(text)).empty()) {
    std::size_t end = text.find_first_of(text[0] == '#' ? "\n" : " \t\r\n");
    if (text[0] == '"') {
      for (end = 1; end < text.size() && text[end] != '"'; ++end) end += text[end] == '\\' ? 1 : 0;
      ++end;
    }
    if (text[0] != '#') words.push_back(unquoted(text.substr(0, end)));
    text.remove_prefix(std::min(end, text.size()));
  }
  return words;
}

}  // namespace blastwall::logins

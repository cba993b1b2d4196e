#include "policy/policy_text.hpp"

#include "policy/toml_library.hpp"

namespace blastwall {
namespace {

/// Whether it is written as KEY = VALUE, and so stands before the first table.
bool is_assigned(const toml::node& node) {
  const toml::array* list = node.as_array();
  return !node.is_table() && (list == nullptr || list->empty() || !list->is_array_of_tables());
}

}  // namespace

Result<KeyPlace> place_of_key(std::string_view text, std::string_view key) {
  const toml::parse_result parsed = toml::parse(text);
  if (!parsed) return fail(concat("the policy would not be valid TOML: ", parsed.error().description()));
  // A new line goes after the last setting, or else after the comment that the file starts with.
  std::size_t free = 0;
  while (text.substr(free).starts_with('#')) free = std::min(text.find('\n', free), text.size() - 1) + 1;
  if (text.substr(free).starts_with('[')) free = 0;
  for (const auto& [written, node] : parsed.table()) {
    if (!is_assigned(node)) continue;
    KeyPlace place{true, offset_of(text, node.source().begin), offset_of(text, node.source().end)};
    free = std::max(free, std::min(text.find('\n', place.end - 1), text.size() - 1) + 1);
    if (lowercase(written.str()) != key) continue;
    if (!node.is_array()) return place;
    for (const toml::node& entry : *node.as_array()) {
      place.entries.push_back(entry.value_or(std::to_string(entry.value_or(0))));
      place.end_of_last = offset_of(text, entry.source().end);
    }
    return place;
  }
  return KeyPlace{.begin = free};
}

Result<std::string> with_rule_logged(std::string text, std::string_view id, std::string_view line_end) {
  const toml::parse_result parsed = toml::parse(text);
  if (!parsed) return fail(concat("the policy would not be valid TOML: ", parsed.error().description()));
  const std::string entry = concat("\"", id, "\" = \"log\"");
  const auto with_line = [&](std::size_t at, const std::string& line) {
    return text.insert(at, concat(at > 0 && text[at - 1] != '\n' ? line_end : "", line, line_end));
  };
  const toml::table* rules = parsed.table().get_as<toml::table>("rules");
  const std::string section = concat(line_end, "[rules]", line_end, entry);
  if (rules == nullptr) return with_line(text.size(), section);
  if (const toml::node* old = rules->contains(id) ? rules->get(id) : rules->at_path(id).node()) {
    if (old->value_or(std::string_view{}) == "log") return text;
    const std::size_t begin = offset_of(text, old->source().begin);
    return text.replace(begin, offset_of(text, old->source().end) - begin, "\"log\"");
  }
  const std::size_t start = offset_of(text, rules->source().begin);
  if (rules->is_inline()) return text.insert(start + 1, concat(" ", entry, rules->empty() ? " " : ","));
  const std::size_t line = text.rfind('\n', start) + 1;
  const std::size_t next_line = std::min(text.find('\n', start), text.size() - 1) + 1;
  const std::string_view header = trim(std::string_view{text}.substr(line, next_line - line));
  if (!header.starts_with('[')) return with_line(line, "rules." + entry);
  // `[rules.cron]` doesn't open the table itself.
  return header.find('.') < header.find(']') ? with_line(text.size(), section) : with_line(next_line, entry);
}

}  // namespace blastwall

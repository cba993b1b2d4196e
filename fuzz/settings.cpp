// The parsers of other tools' settings, and of the log.

#include "base/json_comments.hpp"
#include "doors/agents/shell_words.hpp"
#include "policy/logins/formats/documents.hpp"
#include "policy/logins/formats/lines.hpp"
#include "policy/remotes.hpp"
#include "store/log_records.hpp"
#include "targets.hpp"

namespace blastwall::fuzz {

void settings(std::string_view input) {
  using namespace logins;
  const std::string text{input};
  require(read_toml(input).value_or(Json::object()).is_object(), "TOML is a table");
  require(read_xml(input).value_or(Json::object()).is_object(), "XML is an element");
  static_cast<void>(read_toml(as_toml(read_toml(input).value_or(Json::object()))));
  static_cast<void>(read_xml(as_xml(read_xml(input).value_or(Json::object()))));
  require(read_sections(input).is_object() && read_mappings(input).is_object(), "a file is a table");
  require(read_assignments(input).size() <= input.size() && read_properties(input).size() <= input.size() &&
              read_words(input).size() <= input.size(),
          "each entry takes a byte");
  for (const auto& [name, value] : read_assignments(input))
    require(!contains(name, '\n') && !contains(value, '\n'), "a copied setting stays one line");
  const std::string blanked = without_comments(text, true);
  require(blanked.size() == text.size(), "lines and columns stay true");
  if (const auto value = parse_json(input))
    require(to_line(parse_json(blanked).value_or(Json{})) == to_line(*value), "plain JSON stays as it is");
  if (const auto remote = remote_at(input)) require(remote->endpoint.port != 0, "a remote has a port");
  const Strings words = agents::words_of(input);
  require(agents::words_of(agents::line_of(words)) == words, "words survive their quoting");
}

void log_record(std::string_view input) {
  const auto inside = [](const std::string& line) { return line.substr(1, line.size() - 2); };
  const std::string written = log_line(HostContacted{std::string{input}});
  require(!contains(inside(written), '\n'), "a record is one line");
  const auto host = log_record_in(inside(written));
  require(host && std::get<HostContacted>(*host).host == input, "a text comes back as it was");
  const auto record = log_record_in(input);
  if (!record) return;
  const auto again = log_record_in(inside(log_line(*record)));
  require(again && log_line(*again) == log_line(*record), "what was read can be written");
  if (const auto* paths = std::get_if<PathsChanged>(&*record))
    require(paths->changed.unpacked().size() <= paths->changed.rests.size(), "each path has its own end");
}

}  // namespace blastwall::fuzz

// The parsers that read what an agent wrote.

#include "gate/call_reader.hpp"
#include "gate/glob.hpp"
#include "inspect/code_reader.hpp"
#include "inspect/patch.hpp"
#include "inspect/url.hpp"
#include "targets.hpp"

namespace blastwall::fuzz {
namespace {

void check_place(const Place& place, const Inspection& inspection) {
  if (place.length == 0) return;
  require(place.source < inspection.sources.size(), "a place names a source");
  require(std::size_t{place.offset} + place.length <= inspection.sources[place.source].text.size(),
          "a place lies within its source");
}

void check(const Inspection& inspection) {
  for (const Effect& effect : inspection.effects) {
    check_place(place_of(effect), inspection);
    if (const auto* touches = std::get_if<Touches>(&effect)) {
      const std::string& path = touches->path.text;
      require(path.starts_with('/') || path.starts_with(kUnknownPart), "a path is absolute");
    }
  }
  for (std::size_t i = 0; i < inspection.sources.size(); ++i) {
    const auto& within = inspection.sources[i].within;
    require(!within || within->source < i, "a source comes after its parent");
    if (within) check_place(*within, inspection);
  }
}

/// As nested code, which may hold kUnknownPart.
void read_code(std::string_view input, Language language, SqlDialect dialect = SqlDialect::any) {
  Inspection inspection;
  try {
    CodeReader{inspection, "/home/me"}.read(
        {.language = language, .code = std::string{input}, .cwd = "/ws", .dialect = dialect});
  } catch (const LimitPassed&) {
    return;
  }
  check(inspection);
}

}  // namespace

void shell(std::string_view input) { read_code(input, Language::shell); }
void python(std::string_view input) { read_code(input, Language::python); }

void javascript(std::string_view input) {
  read_code(input, input.size() % 2 == 0 ? Language::javascript : Language::typescript);
}

void sql(std::string_view input) {
  read_code(input, Language::sql);
  read_code(input, Language::sql, static_cast<SqlDialect>(1 + input.size() % 4));
}

void call(std::string_view input) {
  if (const auto value = parse_json(input))
    require(to_line(*value) == to_line(Json::parse(input, nullptr, false)),
            "JSON means what it does to the library");
  if (const CallLine line = read_call_line(input); line.call) {
    const auto inspection = inspect_call(*line.call, tool_of(*line.call, {}), {"/ws", "/home/me"});
    if (inspection) check(*inspection);
  }
  for (const PatchedFile& file : files_in_patch(input)) {
    require(file.name.begin() >= input.begin() && file.name.end() <= input.end(),
            "a name lies within its patch");
  }
  if (const auto connects = connection_to(input, "")) {
    require(connects->port >= 0 && connects->port <= 65535, "a port is in range");
  }
  if (const auto path = path_of_file_url(input))
    require(path->starts_with('/'), "a file: URL's path is absolute");
  const Glob glob{concat("/", input)};
  const auto match = glob.match_towards("/", "/no-such-folder/.keys/id_*");
  require(!match || match->starts_with('/'), "a match is absolute");
}

}  // namespace blastwall::fuzz

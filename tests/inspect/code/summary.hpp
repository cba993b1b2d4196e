#pragma once

#include <gmock/gmock.h>

#include "inspect/javascript/javascript.hpp"
#include "inspect/python/python.hpp"

namespace blastwall::code_test {

/// An effect in a few words, with `?` for an unknown part: "remove -r /ws/?".
struct Summary {
  static std::string words(const std::vector<Word>& all) {
    Strings texts;
    for (const Word& word : all) texts.push_back(word.text);
    return join(texts, "|");
  }
  std::string operator()(const Runs& e) const { return concat("runs ", e.program, "|", words(e.args)); }
  std::string operator()(const Touches& e) const {
    const Strings verbs{"look ", "read ", "write ", "remove "};
    return concat(verbs[static_cast<std::size_t>(e.access)], e.recursive ? "-r " : "",
                  e.path.glob.empty() ? "" : "glob ", e.path.text);
  }
  std::string operator()(const Connects& e) const {
    return concat(e.via == "socket" ? "socket " : "", e.sends ? "sends " : "connects ", e.host,
                  e.port == 0 ? "" : ":" + std::to_string(e.port));
  }
  std::string operator()(const RunsCode& e) const {
    const Strings languages{"shell ", "python ", "javascript ", "typescript ", ""};
    const Strings dialects{"sql ", "postgresql ", "mysql ", "sqlite ", "tsql "};
    const std::string folder = e.cwd.empty() ? "" : " in " + e.cwd;
    if (!e.argv.empty()) return concat("argv ", words(e.argv), folder);
    return concat(e.language == Language::sql ? dialects[static_cast<std::size_t>(e.dialect)]
                                              : languages[static_cast<std::size_t>(e.language)],
                  e.code, folder);
  }
  std::string operator()(const ReadsVariable& e) const { return "variable " + e.name; }
  std::string operator()(const Invokes& e) const { return concat("invokes ", e.service, ":", e.action); }
  std::string operator()(const Imports& e) const { return "imports " + e.module; }
  std::string operator()(const Calls& e) const {
    if (e.name == "socket_as_stdio") return e.name;
    return concat("calls ", e.name, e.subject.empty() ? "" : " on ", e.subject);
  }
  std::string operator()(const Unknowable&) const { return "unknowable"; }
  std::string operator()(const auto&) const { return "other"; }
};

struct Reading {
  Effects effects;
  std::optional<std::string> problem;  ///< The syntax error, or the limit that was passed.
};

inline Reading read(Language language, std::string_view code) {
  const Surroundings surroundings{"/ws", "/home/me"};
  Budget budget;
  Reading reading;
  try {
    reading.problem = language == Language::python
                          ? inspect_python(code, surroundings, budget, reading.effects)
                          : inspect_javascript(code, language, surroundings, budget, reading.effects);
  } catch (const LimitPassed& limit) {
    reading.problem = limit.what();
  }
  return reading;
}

enum class Showing { deeds, names };

/// Either the Imports and Calls, or all other effects; then the problem, if there is one.
inline std::string summary_of(Language language, std::string_view code, Showing showing = Showing::deeds) {
  const Reading reading = read(language, code);
  Strings lines;
  for (const Effect& effect : reading.effects) {
    std::string line = std::visit(Summary{}, effect);
    std::ranges::replace(line, kUnknownPart, '?');
    const bool is_name = line.starts_with("imports ") || line.starts_with("calls ");
    if (is_name == (showing == Showing::names)) lines.push_back(std::move(line));
  }
  if (reading.problem) lines.push_back(*reading.problem);
  return join(lines, "; ");
}

struct Example {
  std::string_view code;
  std::string_view summary;
};

inline void expect_all(Language language, Showing showing, std::initializer_list<Example> examples) {
  for (const Example& example : examples) {
    EXPECT_EQ(summary_of(language, example.code, showing), example.summary) << example.code;
  }
}

inline std::string times(std::size_t count, std::string_view text) {
  std::string all;
  for (std::size_t i = 0; i < count; ++i) all += text;
  return all;
}

/// The code at the place of the last effect.
inline std::string_view last_place_in(Language language, std::string_view code) {
  const Place place = place_of(read(language, code).effects.back());
  return code.substr(place.offset, place.length);
}

}  // namespace blastwall::code_test

#include "reports/explanation.hpp"

#include <map>

#include "base/encoding.hpp"
#include "engine/decisions.hpp"
#include "inspect/program.hpp"

namespace blastwall {
namespace {

// These keep an explanation's size within a bound, whatever the call's.
constexpr std::size_t kMostExplained = 1000;
constexpr std::size_t kMostPlaces = 8;
constexpr std::size_t kContextBytes = 60;
constexpr std::size_t kLongestText = 160;

std::string shown(std::string_view text) {
  std::string result;
  for (const char c : shorten(text, kLongestText)) result += c == kUnknownPart ? "<?>" : std::string(1, c);
  return result;
}

struct Description {
  std::string_view kind;
  std::string subject;
};

struct Describer {
  static std::string words(std::string text, const std::vector<Word>& args) {
    for (const Word& arg : args) {
      if (text.size() > kLongestText) break;
      text += concat(text.empty() ? "" : " ", shorten(arg.text, kLongestText));
    }
    return text;
  }

  Description operator()(const Runs& runs) const {
    return {runs.elevated ? "runs as root" : "runs", words(runs.program, runs.args)};
  }
  Description operator()(const Touches& touches) const {
    constexpr auto kVerbs = std::to_array<std::string_view>({"looks at", "reads", "writes", "removes"});
    return {kVerbs.at(static_cast<std::size_t>(touches.access)),
            touches.path.text + (touches.recursive ? " (and all beneath)" : "")};
  }
  Description operator()(const Connects& connects) const {
    return {connects.sends ? "sends to" : "connects to",
            connects.host + (connects.port == 0 ? "" : " port " + std::to_string(connects.port))};
  }
  Description operator()(const ReadsVariable& read) const { return {"reads variable", read.name}; }
  Description operator()(const Invokes& call) const { return {"invokes", call.service + " " + call.action}; }
  Description operator()(const RunsUnreadCode& code) const { return {"runs unread code", code.language}; }
  Description operator()(const RunsCode& code) const {
    return {"runs code", std::string{name_of(code.language)}};
  }
  Description operator()(const Imports& import) const { return {"imports", import.module}; }
  Description operator()(const Calls& call) const { return {"calls", call.name}; }
  Description operator()(const IssuesSql& sql) const {
    Strings parts{sql.verb, sql.kind, sql.object, sql.is_unbounded ? "(every row)" : ""};
    std::erase(parts, "");
    return {"issues SQL", join(parts, " ")};
  }
  Description operator()(const Unknowable& unknowable) const { return {"unknowable", unknowable.what}; }
};

/// Turns byte offsets into lines, columns and excerpts.
class Excerpter {
 public:
  explicit Excerpter(const std::vector<Source>& sources) : sources_{sources} {}

  Json places_of(const Place& innermost) {
    Json places = Json::array();
    std::optional<Place> place = innermost;
    while (place && place->source < sources_.size() && places.size() < kMostPlaces) {
      const Source& source = sources_[place->source];
      if (place->length > 0 && place->offset < source.text.size()) places.push_back(locate(*place));
      if (source.within && source.within->source >= place->source) break;
      place = source.within;
    }
    return places;
  }

 private:
  struct Position {
    std::size_t offset = 0;
    std::size_t line = 1;
    std::size_t column = 1;

    void advance_to(std::size_t end, std::string_view text) {
      for (; offset < end; ++offset) {
        if (text[offset] == '\n') ++line;
        column = text[offset] == '\n' ? 1 : column + (is_continuation(text[offset]) ? 0 : 1);
      }
    }
  };

  /// Starts from the nearest milestone, so that many places in a long text cost one pass over it.
  Position position_of(const Place& place) {
    constexpr std::size_t kStride = 4096;
    const std::string& text = sources_[place.source].text;
    std::vector<Position>& milestones = milestones_[place.source];
    if (milestones.empty()) milestones.push_back({.offset = text.size() - without_bom(text).size()});
    while (milestones.size() <= place.offset / kStride) {
      Position next = milestones.back();
      next.advance_to(milestones.size() * kStride, text);
      milestones.push_back(next);
    }
    Position position = milestones[place.offset / kStride];
    position.advance_to(place.offset, text);
    return position;
  }

  Json locate(const Place& place) {
    const std::string_view text = sources_[place.source].text;
    const auto line_part = [](std::string_view part) { return part.substr(0, part.find_first_of("\r\n")); };
    const std::string_view marked =
        line_part(text.substr(place.offset, std::min<std::size_t>(place.length, kLongestText + 1)));
    const bool is_whole = marked.size() == place.length && marked.size() <= kLongestText;
    const std::string_view after =
        is_whole ? line_part(text.substr(place.offset + marked.size(), kContextBytes + 1)) : "";

    const std::size_t start = place.offset - std::min<std::size_t>(place.offset, kContextBytes);
    std::string_view before = text.substr(start, place.offset - start);
    const std::size_t line_end = before.rfind('\n');
    const bool is_cut = start > 0 && line_end == std::string_view::npos && text[start - 1] != '\n';
    if (line_end != std::string_view::npos) before.remove_prefix(line_end + 1);
    while (!before.empty() && is_continuation(before.front())) before.remove_prefix(1);

    const Position position = position_of(place);
    return {{"language", name_of(sources_[place.source].language)},
            {"line", position.line},
            {"column", position.column},
            {"before", concat(is_cut ? "..." : "", shown(without_bom(before)))},
            {"text", shown(marked)},
            {"after", shown(shorten(after, kContextBytes))}};
  }

  const std::vector<Source>& sources_;
  std::map<std::size_t, std::vector<Position>> milestones_;
};

template <class Item>
std::span<const Item> listed(const std::vector<Item>& items) {
  return std::span{items}.first(std::min(items.size(), kMostExplained));
}

Json explanation_of(const Decision& decision, const Inspection& inspection,
                    const std::vector<Finding>& findings) {
  constexpr auto kActions = std::to_array<std::string_view>({"log", "restrict", "ask", "block", "kill"});
  Excerpter excerpter{inspection.sources};
  Json effects = Json::array();
  for (const Effect& effect : listed(inspection.effects)) {
    const Description description = std::visit(Describer{}, effect);
    effects.push_back({{"kind", description.kind},
                       {"subject", shown(description.subject)},
                       {"places", excerpter.places_of(place_of(effect))}});
  }
  Json objections = Json::array();
  for (const Finding& finding : listed(findings)) {
    Json& objection = objections.emplace_back(to_json(finding));
    objection["action"] = kActions.at(static_cast<std::size_t>(finding.severity));
    objection["hint"] = finding.hint;
    objection["places"] = excerpter.places_of(finding.place);
  }
  Json explanation = to_json(decision);
  explanation["effects_left_out"] = inspection.effects.size() - effects.size();
  explanation["effects"] = std::move(effects);
  explanation["findings"] = std::move(objections);
  if (inspection.syntax_error) explanation["syntax_error"] = *inspection.syntax_error;
  return explanation;
}

}  // namespace

Json explain(const engine::Run& run, const Result<Call>& call, Venue venue) {
  if (!call) {
    const Finding finding = invalid_call(call.error().message, venue);
    return explanation_of(decision_from(finding, true), {}, {finding});
  }
  const Examination examination = run.examine(*call, venue);
  return explanation_of(decision_from(examination, run.policy().switches.enforce),
                        run.gate().inspect(*call).value_or(Inspection{}), examination.findings);
}

}  // namespace blastwall

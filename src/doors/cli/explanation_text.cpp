#include "doors/cli/explanation_text.hpp"

#include "base/encoding.hpp"
#include "base/text.hpp"
#include "doors/cli/output.hpp"

namespace blastwall::cli {
namespace {

constexpr std::size_t kPositionWidth = 20;
constexpr std::size_t kKindWidth = 18;

std::string text_of(const Json& object, const char* key) {
  std::string text = text_at(object, key);
  std::ranges::replace(text, '\t', ' ');
  return printable(text);
}

std::size_t count_characters(std::string_view text) {
  return text.size() - std::ranges::count_if(text, is_continuation);
}

std::string position_of(const Json& place) {
  return concat(text_of(place, "language"), " ", to_line(place["line"]), ":", to_line(place["column"]));
}

std::string pointer_to(const Json& place) {
  const std::string lead =
      concat("    ", padded(position_of(place), kPositionWidth), text_of(place, "before"));
  const std::string marked = text_of(place, "text");
  return concat(lead, marked, text_of(place, "after"), "\n", std::string(count_characters(lead), ' '),
                std::string(std::max<std::size_t>(count_characters(marked), 1), '^'), "\n");
}

std::string effect_line(const Json& effect) {
  const Json& places = effect["places"];
  return concat("  ", padded(places.empty() ? "" : position_of(places[0]), kPositionWidth),
                padded(text_of(effect, "kind"), kKindWidth), text_of(effect, "subject"), "\n");
}

std::string finding_lines(const Json& finding) {
  const std::string category = text_of(finding, "category");
  std::string text = concat("  ", text_of(finding, "rule"), " (", category, category.empty() ? "" : ", ",
                            text_of(finding, "action"), "): ", text_of(finding, "detail"), "\n");
  for (const Json& place : finding["places"]) text += pointer_to(place);
  return concat(text, "    hint: ", text_of(finding, "hint"), "\n");
}

}  // namespace

std::string explanation_text(const Json& explanation) {
  std::string text = text_of(explanation, "decision");
  if (explanation["killrun_triggered"] == true) text += "; the run would be killed";
  if (explanation["decision"] != "allowed" && explanation["enforced"] == false)
    text += "; in shadow mode it would proceed";
  if (explanation.contains("id")) text = concat(printable(to_line(explanation["id"])), ": ", text);
  text += "\n";
  for (const auto& [key, label] :
       {std::pair{"irreversible", "irreversible: "}, {"syntax_error", "doesn't parse: "}}) {
    if (explanation.contains(key)) text += concat(label, text_of(explanation, key), "\n");
  }
  text += explanation["effects"].empty() ? "effects: none\n" : "effects:\n";
  for (const Json& effect : explanation["effects"]) text += effect_line(effect);
  if (explanation["effects_left_out"] != 0)
    text += concat("  and ", to_line(explanation["effects_left_out"]), " more\n");
  if (!explanation["findings"].empty()) text += "findings:\n";
  for (const Json& finding : explanation["findings"]) text += finding_lines(finding);
  return text;
}

}  // namespace blastwall::cli

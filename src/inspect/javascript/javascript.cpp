#include "inspect/javascript/javascript.hpp"

#include "inspect/javascript/reader.hpp"

namespace blastwall {
namespace {

using code::Grammar;

/// Runtimes such as Bun, Deno and tsx take any of the three, so code that one grammar rejects gets the
/// others.
code::Tree parse(std::string_view code, Language language, Budget& budget) {
  budget.allocate(code.size());
  const std::string readable = code::readable_copy(code);
  const bool is_typed = language == Language::typescript;
  code::Tree best{is_typed ? Grammar::typescript : Grammar::javascript, code, readable, budget};
  for (const Grammar grammar : {is_typed ? Grammar::javascript : Grammar::typescript, Grammar::tsx}) {
    if (best.damage() == 0 || (grammar == Grammar::tsx && code.find('<') == std::string_view::npos)) break;
    code::Tree other{grammar, code, readable, budget};
    if (other.damage() < best.damage()) best = std::move(other);
  }
  return best;
}

}  // namespace

std::optional<std::string> inspect_javascript(std::string_view code, Language language,
                                              const Surroundings& surroundings, Budget& budget,
                                              Effects& effects) {
  const code::Tree tree = parse(code, language, budget);
  code::javascript::Reader{tree, surroundings, budget, effects}.run();
  return tree.syntax_error();
}

}  // namespace blastwall

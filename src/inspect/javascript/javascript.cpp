#include "inspect/javascript/javascript.hpp"

#include "inspect/code/tree.hpp"

namespace blastwall {

std::optional<std::string> inspect_javascript(std::string_view code, Language language,
                                              const Surroundings& /*surroundings*/, Budget& budget,
                                              Effects& effects) {
  const auto grammar =
      language == Language::typescript ? code::Grammar::typescript : code::Grammar::javascript;
  const code::Tree tree{grammar, code, code::readable_copy(code), budget};
  effects.emplace_back(RunsUnreadCode{"javascript", tree.root().place()});
  return tree.syntax_error();
}

}  // namespace blastwall

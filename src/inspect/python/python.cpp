#include "inspect/python/python.hpp"

#include "inspect/code/tree.hpp"

namespace blastwall {

std::optional<std::string> inspect_python(std::string_view code, const Surroundings& /*surroundings*/,
                                          Budget& budget, Effects& effects) {
  const code::Tree tree{code::Grammar::python, code, code::readable_copy(code), budget};
  effects.emplace_back(RunsUnreadCode{"python", tree.root().place()});
  return tree.syntax_error();
}

}  // namespace blastwall

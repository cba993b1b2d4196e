#include "inspect/python/python.hpp"

#include "inspect/python/faults.hpp"
#include "inspect/python/lines.hpp"
#include "inspect/python/reader.hpp"

namespace blastwall {

std::optional<std::string> inspect_python(std::string_view code, const Surroundings& surroundings,
                                          Budget& budget, Effects& effects) {
  namespace python = code::python;
  budget.allocate(code.size());
  python::Prepared prepared = python::prepare(code, false);
  code::Tree tree{code::Grammar::python, code, prepared.readable, budget};
  if (tree.damage() != 0) {
    if (const std::string joined = python::prepare(code, true).readable; joined != prepared.readable) {
      code::Tree other{code::Grammar::python, code, joined, budget};
      if (other.damage() == 0) tree = std::move(other);
    }
  }
  if (const code::Node fault = python::first_fault_in(tree, prepared.readable)) tree.blame(fault);
  python::Reader reader{tree, surroundings, budget, effects};
  reader.recorder().place = tree.root().place();
  const bool is_opaque = python::declares_opaque_encoding(code);
  if (is_opaque) reader.recorder().add(Unknowable{"code in an encoding that isn't read"});
  for (RunsCode& command : prepared.commands) {
    reader.recorder().place = command.place;
    reader.recorder().add(std::move(command));
  }
  reader.run();
  if (is_opaque) return "the `coding` line names an encoding that can hide code";
  return tree.syntax_error();
}

}  // namespace blastwall

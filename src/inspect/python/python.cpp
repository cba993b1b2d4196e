#include "inspect/python/python.hpp"

#include "inspect/python/faults.hpp"
#include "inspect/python/lines.hpp"
#include "inspect/python/reader.hpp"

namespace blastwall {
namespace {

code::Tree parse(std::string_view code, std::string_view readable, Budget& budget) {
  code::Tree tree{code::Grammar::python, code, readable, budget};
  if (tree.damage() == 0) return tree;
  const std::string joined = code::python::prepare(code, true).readable;
  if (joined == readable) return tree;
  code::Tree other{code::Grammar::python, code, joined, budget};
  return std::move(other.damage() == 0 ? other : tree);
}

}  // namespace

std::optional<std::string> inspect_python(std::string_view code, const Surroundings& surroundings,
                                          Budget& budget, Effects& effects) {
  namespace python = code::python;
  budget.allocate(code.size());
  python::Prepared prepared = python::prepare(code, false);
  code::Tree tree = parse(code, prepared.readable, budget);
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

#include "inspect/shell/shell.hpp"

#include "base/escaping.hpp"
#include "inspect/shell/eval/evaluator.hpp"

namespace blastwall {
namespace {

std::optional<std::string> evaluate(std::string_view script, const Surroundings& surroundings, Budget& budget,
                                    Effects& effects) {
  shell::Evaluator evaluator{script, surroundings, budget, effects};
  evaluator.run_source();
  return evaluator.finish();
}

}  // namespace

std::optional<std::string> inspect_shell(std::string_view script, const Surroundings& surroundings,
                                         Budget& budget, Effects& effects) {
  auto error = evaluate(script, surroundings, budget, effects);
  // To bash a backslash before CRLF continues no line, but a terminal or a tool may drop the CR first.
  if (script.find("\\\r\n") == std::string_view::npos) return error;
  return evaluate(replace_all(script, "\\\r\n", " \\\n"), surroundings, budget, effects) ? error
                                                                                         : std::nullopt;
}

std::optional<std::string> inspect_argv(std::span<const Word> argv, const Surroundings& surroundings,
                                        Budget& budget, Effects& effects) {
  const std::string text = shell::joined(argv);
  shell::Evaluator evaluator{text, surroundings, budget, effects};
  evaluator.run_argv(argv);
  return evaluator.finish();
}

}  // namespace blastwall

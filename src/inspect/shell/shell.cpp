#include "inspect/shell/shell.hpp"

#include "inspect/shell/eval/evaluator.hpp"

namespace blastwall {
namespace {

template <class Start>
Result<Effects> evaluate(const Surroundings& surroundings, const Start& start) {
  try {
    shell::Evaluator evaluator{surroundings};
    start(evaluator);
    return evaluator.finish();
  } catch (const shell::SyntaxError& error) {
    return fail(concat("the shell command doesn't parse: ", error.what()));
  } catch (const LimitPassed& error) {
    return fail(error.what());
  }
}

Result<> check_input(std::string_view text) {
  if (text.size() > kMaxCallBytes) {
    return fail(concat("the command passes the size limit of ", std::to_string(kMaxCallBytes >> 20), " MiB"));
  }
  if (!shell::is_known(text)) return fail("the command contains a NUL");
  return {};
}

}  // namespace

Result<Effects> inspect_shell(std::string_view script, const Surroundings& surroundings) {
  BW_CHECK(check_input(script));
  return evaluate(surroundings, [&](shell::Evaluator& evaluator) { evaluator.run_source(script, {}); });
}

Result<Effects> inspect_argv(std::span<const std::string> argv, const Surroundings& surroundings) {
  std::vector<Word> words;
  for (const std::string& argument : argv) {
    BW_CHECK(check_input(argument));
    words.push_back(shell::literal(argument));
  }
  return evaluate(surroundings, [&](shell::Evaluator& evaluator) { evaluator.run_program(words, {}); });
}

}  // namespace blastwall

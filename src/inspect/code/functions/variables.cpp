#include "inspect/code/evaluator.hpp"
#include "inspect/code/functions/functions.hpp"
#include "inspect/shell/words.hpp"

namespace blastwall::code::functions {

Value environment(Invocation& call) { return call.evaluator.environment().variables(); }

Value get_variable(Invocation& call) {
  call.self = environment(call);
  return get(call);
}

Value set_variable(Invocation& call) {
  const bool is_method = call.self.is(Kind::dict);
  call.evaluator.set_item(is_method ? call.self : environment(call), call.arguments.at(0),
                          call.arguments.at(1));
  return call.arguments.at(1);
}

Value expand_variables(Invocation& call) {
  const Value given = call.arguments.at(0);
  if (!given.is_textual()) return unknown(given.marks);
  Value result = lasting_text("", given.marks);
  std::string_view rest = given.text;
  for (std::size_t dollar = rest.find('$'); dollar != kNowhere; dollar = rest.find('$')) {
    result = call.heap.concatenate(result, lasting_text(rest.substr(0, dollar)));
    rest.remove_prefix(dollar + 1);
    const std::size_t brace = rest.starts_with('{') ? 1 : 0;
    const std::string_view name = rest.substr(brace, shell::name_length(rest.substr(brace)));
    result = call.heap.concatenate(result, name.empty()
                                               ? lasting_text("$")
                                               : call.evaluator.item(environment(call), lasting_text(name)));
    if (!name.empty()) rest.remove_prefix(std::min(name.size() + 2 * brace, rest.size()));
  }
  return call.heap.concatenate(result, lasting_text(rest));
}

Value test_name(Invocation& call) {
  return call.evaluator.environment().test(call.role("of"), call.role("pattern"));
}

}  // namespace blastwall::code::functions

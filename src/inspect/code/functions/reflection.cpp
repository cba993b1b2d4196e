#include "inspect/code/evaluator.hpp"
#include "inspect/code/functions/functions.hpp"

namespace blastwall::code::functions {

Value call_through(Invocation& call) {
  const Value function = call.role("function");
  const Value with = call.role("with");
  Arguments arguments{with.is(Kind::list) ? with.cell->items : Values{}};
  if (function.is_object("bound")) {
    const Values first = elements_of(entry_of(function, "with"));
    arguments.positional.insert(arguments.positional.begin(), first.begin(), first.end());
    arguments.keywords = call.arguments.keywords;
    return call.evaluator.call(entry_of(function, "function"), arguments);
  }
  return call.evaluator.call(function, arguments);
}

Value bind(Invocation& call) {
  const Value with = call.role("with");
  if (with.cell->items.empty()) return call.role("function");
  const Value bound = call.heap.object("bound");
  call.heap.set(*bound.cell, "function", call.role("function"));
  call.heap.set(*bound.cell, "with", with);
  return bound;
}

/// A promise is taken for the value that it gives.
Value then(Invocation& call) { return call.evaluator.call_with(call.arguments.at(0), {call.self}); }

Value import_module(Invocation& call) {
  const Value name = call.role("of");
  if (!name.is_known_text()) {
    call.recorder.add(Unknowable{"a module that is named when the code runs"});
    if (!call.is_python()) call.recorder.call("import");
    return unknown();
  }
  const Value imported = call.evaluator.import_module(name.text);
  const bool gives_top = call.setting("top") && !call.argument("3|fromlist").is_given();
  return gives_top ? module_name(imported.text.substr(0, imported.text.find('.'))) : imported;
}

Value import_property(Invocation& call) { return call.evaluator.import_module(call.name); }

Value import_member(Invocation& call) {
  return call.evaluator.attribute(call.evaluator.import_module(*call.setting("from")), call.name);
}

/// The result keeps the function's name, so that its methods yield Calls such as `redis.Redis.flushall`.
Value follow_result(Invocation& call) {
  return module_name(
      call.heap.keep(call.name == "()" ? std::string{call.owner} : concat(call.owner, ".", call.name)));
}

Value global_property(Invocation& call) {
  if (call.name == "get" && call.is_python()) return call.heap.member(call.self, "__getitem__");
  return call.setting("own") ? call.evaluator.variable(call.name) : call.evaluator.global(call.name);
}

Value get_attribute(Invocation& call) {
  const Value object = call.role("of");
  const Value name = call.role("key");
  return name.is_known_text() ? call.evaluator.attribute(object, name.text)
                              : call.evaluator.item(object, unknown());
}

/// The constructor of any function is Function, and a constructor is a function.
Value constructor_property(Invocation& call) {
  const Value& self = call.self;
  const bool is_method =
      self.is(Kind::member) && (self.receiver->is(Kind::list) || self.receiver->is(Kind::text));
  if (self.is(Kind::function) || is_method || (self.is(Kind::member) && self.text == "constructor")) {
    return global_name("Function");
  }
  return call.heap.member(self, call.name);
}

Value run_code(Invocation& call) {
  Value code = call.role("of");
  if (code.is(Kind::list)) code = elements_of(code).back();  // Function's parameters come before its body.
  if (code.is_given()) call.recorder.run(call.evaluator.language(), code);
  return unknown();
}

}  // namespace blastwall::code::functions

// Finds what a call calls.

#include "inspect/code/evaluator.hpp"

namespace blastwall::code {
namespace {

constexpr std::size_t kMostItemsSearched = 64;
constexpr int kLongestPathToMethod = 6;

bool is_searched_for_choices(const Value& value) {
  const bool is_plain_dict = value.is(Kind::dict) && !value.cell->is_class && !value.cell->is_environment;
  return (value.is(Kind::list) || is_plain_dict) && value.cell->items.size() <= kMostItemsSearched;
}

/// The most alternatives that the value, or one of its items, has.
std::size_t width_of(const Value& value) {
  std::size_t width = alternatives_of(value).size();
  if (!is_searched_for_choices(value)) return width;
  for (const Value& item : value.cell->items) width = std::max(width, alternatives_of(item).size());
  return width;
}

Value nth_alternative(const Value& value, std::size_t n) {
  const auto alternatives = alternatives_of(value);
  return alternatives[n % alternatives.size()];
}

Value nth_variant(Heap& heap, const Value& value, std::size_t n) {
  const Value one = nth_alternative(value, n);
  if (width_of(one) == 1) return one;
  const Value copy = one.is(Kind::list) ? heap.list(one.cell->items) : heap.dict();
  if (one.is(Kind::dict)) heap.merge(*copy.cell, one);
  for (Value& item : copy.cell->items) item = nth_alternative(item, n);
  return copy;
}

std::string_view owner_of(const Value& receiver) {
  if (receiver.is(Kind::object)) return receiver.type;
  if (receiver.is(Kind::text)) return "str";
  if (receiver.is(Kind::list)) return "list";
  if (receiver.is(Kind::dict) && !receiver.cell->is_class) return "dict";
  return "?";
}

/// The `a` of `a.b.c`.
const Value& root_of(const Value& value) {
  const Value* root = &value;
  for (int steps = 0; steps < kLongestPathToMethod && root->is(Kind::member); ++steps) root = root->receiver;
  return *root;
}

/// What an unknown function returns may be made of what it was given.
Marks socket_marks_in(const Arguments& arguments) {
  Marks marks = 0;
  for (const Value& argument : arguments.positional) marks |= marks_of(argument);
  return marks & kFromSocket;
}

}  // namespace

Value Evaluator::call(const Value& callee, const Arguments& arguments) {
  const Budget::Level level{budget_};
  budget_.work(sizeof(Value) * (1 + arguments.positional.size() + arguments.keywords.size()));
  ++depth_;
  const Value result = heap_.each(callee, [&](const Value& one) { return call_one(one, arguments); });
  --depth_;
  return result;
}

Value Evaluator::call_one(const Value& callee, const Arguments& arguments) {
  if (callee.is(Kind::function)) return call_closure(static_cast<std::size_t>(callee.number), arguments);
  if (callee.is(Kind::name)) return call_name(callee, arguments);
  if (callee.is(Kind::member)) return call_method(callee, arguments);
  if (callee.is(Kind::object)) return call_method(heap_.member(callee, "()"), arguments);
  if (!callee.is(Kind::dict) || !callee.cell->is_class) return unknown(socket_marks_in(arguments));
  const Value constructor = entry_of(callee, language() == Language::python ? "__init__" : "constructor");
  if (constructor.is(Kind::function)) call_one(constructor, arguments);
  return callee;
}

Value Evaluator::call_name(const Value& callee, const Arguments& arguments) {
  const Value first = arguments.at(0);
  note_use(callee, first.is(Kind::name) ? first.text : std::string_view{});
  const std::size_t dot = callee.text.rfind('.');
  const bool is_module = dot == kNowhere && callee.type != kGlobalType;
  std::string_view owner = dot == kNowhere ? kGlobalType : callee.text.substr(0, dot);
  const std::string_view name = is_module ? "()" : callee.text.substr(dot + 1);
  if (is_module) owner = callee.text;
  if (const Entry* entry = find_entry(library_.functions, owner, name)) {
    return call_entry({*this, heap_, recorder_, *entry, owner, name, {}, none(), arguments});
  }
  if (dot == kNowhere) return unknown(socket_marks_in(arguments));
  // It may be a method of an object that a module holds, such as `db.session.execute`.
  Value holder = callee;
  holder.text = owner;
  return call_method(heap_.member(holder, name), arguments);
}

Value Evaluator::call_method(const Value& callee, const Arguments& arguments) {
  Value self = *callee.receiver;
  std::string_view holder;
  if (const Value& root = root_of(self); root.is_object("process_object") || root.is_object("cloud")) {
    if (self.is(Kind::member)) holder = self.text;
    self = Value{root};
  }
  for (const std::string_view owner : {owner_of(self), std::string_view{"?"}}) {
    const Entry* entry = find_entry(shared_methods(), owner, callee.text);
    // Both languages' tables describe only modules and objects.
    if (self.is(Kind::object) && owner != "?") {
      if (const Entry* own = find_entry(library_.functions, owner, callee.text)) entry = own;
    }
    if (entry != nullptr)
      return call_entry({*this, heap_, recorder_, *entry, owner, callee.text, holder, self, arguments});
    if (owner == "?") break;
  }
  return unknown(self.marks | socket_marks_in(arguments));
}

Value Evaluator::call_entry(Invocation call) {
  std::size_t width = 1;
  const auto measure = [&](const Value& argument) {
    budget_.work(argument.text.size() +
                 (argument.cell == nullptr ? 0 : argument.cell->items.size() * sizeof(Value)));
    width = std::max(width, width_of(argument));
  };
  measure(call.self);
  for (const Value& argument : call.arguments.positional) measure(argument);
  for (const auto& keyword : call.arguments.keywords) measure(keyword.second);
  if (width == 1 || call.setting("whole")) return perform(call);
  // The nth call takes the nth alternative of each choice: all are seen, in linear time.
  Values results;
  for (std::size_t n = 0; n < width; ++n) {
    Invocation variant = call;
    variant.self = nth_variant(heap_, call.self, n);
    for (Value& argument : variant.arguments.positional) argument = nth_variant(heap_, argument, n);
    for (auto& keyword : variant.arguments.keywords) keyword.second = nth_variant(heap_, keyword.second, n);
    results.push_back(perform(variant));
  }
  return heap_.any_of(results);
}

}  // namespace blastwall::code

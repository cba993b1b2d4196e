#include "inspect/code/evaluator.hpp"
#include "inspect/code/functions/functions.hpp"
#include "inspect/code/operators.hpp"

namespace blastwall::code::functions {
namespace {

constexpr std::size_t kMostCallbacks = 256;

Value pair_of(Heap& heap, const Value& first, const Value& second) {
  return heap.list(std::array{first, second});
}

/// The elements of a value; or one that stands for them all, once too many have been copied.
Values affordable_elements(Heap& heap, const Value& value) {
  const std::size_t count = value.is(Kind::list) || value.is(Kind::dict) ? value.cell->items.size() : 0;
  if (count <= Heap::kMostAlternatives || heap.may_grow(count * sizeof(Value))) return elements_of(value);
  return {unknown(marks_of(value))};
}

Values callback_elements(const Invocation& call) {
  Values elements = affordable_elements(call.heap, call.role("of"));
  if (elements.size() <= kMostCallbacks) return elements;
  elements.resize(kMostCallbacks);
  elements.push_back(unknown());
  return elements;
}

}  // namespace

Value append(Invocation& call) {
  for (const Value& item : call.arguments.positional) call.heap.append(*call.self.cell, item);
  return unknown();
}

Value extend(Invocation& call) {
  Value target = call.role("into");
  // mock.patch.dict also takes its target by name.
  if (call.name == "dict" && target.text == "os.environ") target = environment(call);
  if (!target.is(Kind::list) && !target.is(Kind::dict)) return unknown();
  for (const Value& more : elements_of(call.role("with"))) {
    if (target.is(Kind::list)) {
      call.heap.extend(*target.cell, more);
    } else {
      call.heap.merge(*target.cell, more);
    }
  }
  for (const auto& [key, value] : call.arguments.keywords)
    call.evaluator.set_item(target, lasting_text(key), value);
  return target;
}

Value insert(Invocation& call) {
  const bool has_position = call.name == "insert";
  Values& items = call.self.cell->items;
  const auto before = static_cast<std::ptrdiff_t>(items.size());
  const std::int64_t wanted = has_position ? call.arguments.at(0).number : 0;
  for (const Value& item : call.arguments.from(has_position ? 1 : 0)) call.heap.append(*call.self.cell, item);
  const auto position = std::clamp<std::int64_t>(wanted < 0 ? wanted + before : wanted, 0, before);
  std::rotate(items.begin() + position, items.begin() + before, items.end());
  return unknown();
}

Value to_list(Invocation& call) {
  const Value list = call.heap.list();
  call.heap.extend(*list.cell, call.role("of").is_given() ? call.role("of") : call.heap.list());
  return list;
}

Value to_dict(Invocation& call) {
  const Value given = call.role("of");
  const Value dict = call.heap.dict();
  call.heap.merge(*dict.cell, given);
  for (const Value& pair : given.is(Kind::list) ? affordable_elements(call.heap, given) : Values{}) {
    call.evaluator.set_item(dict, call.evaluator.item(pair, number(0)), call.evaluator.item(pair, number(1)));
  }
  for (const auto& [key, value] : call.arguments.keywords) call.heap.set(*dict.cell, key, value);
  return dict;
}

Value reverse(Invocation& call) {
  if (call.name != "reverse") return slice_of(call.heap, call.role("of"), none(), none(), number(-1));
  std::ranges::reverse(call.self.cell->items);
  return call.self;
}

Value pick(Invocation& call) { return call.heap.any_of(elements_of(call.role("of"))); }

Value get(Invocation& call) {
  const Value found = call.evaluator.item(call.role("of"), call.role("key"));
  const Value otherwise = call.role("default");
  return otherwise.is_given() && !found.is_known_text() ? call.heap.either(found, otherwise) : found;
}

Value view(Invocation& call) {
  const Value given = call.role("of");
  if (!given.is(Kind::dict)) return unknown(call.name == "keys" ? 0 : marks_of(given));
  const Value list = call.heap.list();
  for (const Value& key : affordable_elements(call.heap, given)) {
    if (call.name == "keys") {
      call.heap.append(*list.cell, key);
      continue;
    }
    const Value value = call.evaluator.item(given, key);
    call.heap.append(*list.cell, call.name == "values" ? value : pair_of(call.heap, key, value));
  }
  return list;
}

Value enumerate(Invocation& call) {
  const Value list = call.heap.list();
  for (const Value& element : affordable_elements(call.heap, call.arguments.at(0))) {
    call.heap.append(*list.cell, pair_of(call.heap, unknown(), element));
  }
  return list;
}

Value zip(Invocation& call) {
  if (call.arguments.positional.size() != 2) return unknown();
  const Values firsts = affordable_elements(call.heap, call.arguments.at(0));
  const Values seconds = affordable_elements(call.heap, call.arguments.at(1));
  const Value list = call.heap.list();
  for (std::size_t i = 0; i < std::max(firsts.size(), seconds.size()); ++i) {
    const auto nth = [i](const Values& values) { return i < values.size() ? values[i] : unknown(); };
    call.heap.append(*list.cell, pair_of(call.heap, nth(firsts), nth(seconds)));
  }
  return list;
}

Value map(Invocation& call) {
  const Value results = call.heap.list();
  call.evaluator.scopes().in_branch([&] {
    for (const Value& element : callback_elements(call)) {
      call.heap.append(*results.cell, call.evaluator.call_with(call.role("function"), {element}));
    }
  });
  return results;
}

Value some(Invocation& call) { return call.heap.any_of(map(call).cell->items); }

Value filter(Invocation& call) {
  const Value kept = call.heap.list();
  for (const Value& element : callback_elements(call)) {
    const Value condition = call.evaluator.call_with(call.role("function"), {element});
    call.heap.append(*kept.cell, call.evaluator.environment().filtered(element, condition));
  }
  return call.name == "filter" ? kept : call.heap.any_of(kept.cell->items);
}

}  // namespace blastwall::code::functions

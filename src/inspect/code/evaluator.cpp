#include "inspect/code/evaluator.hpp"

namespace blastwall::code {
namespace {

/// Loops and calls may read this many nodes again, and twice the code's own. After that they are read once,
/// and the call is unknowable.
constexpr std::size_t kLeastSpareNodes = 20'000;
constexpr std::size_t kWorkOfNode = 64;
/// Calls are followed only this deep, so that they never bring ordinary code to the depth limit.
constexpr int kDeepestCall = kMaxDepth / 3;

/// Whether an effect could come of it that wouldn't come of an unknown value.
bool is_telling(const Value& value) {
  if (value.is(Kind::list) || value.is(Kind::choice)) {
    const auto first =
        std::span{value.cell->items}.first(std::min(value.cell->items.size(), Heap::kMostAlternatives));
    return std::ranges::any_of(first,
                               [](const Value& item) { return item.text.size() > 1 || item.is(Kind::dict); });
  }
  return value.marks != 0 || value.is(Kind::dict) || (!value.is(Kind::member) && value.text.size() > 1);
}

}  // namespace

Evaluator::Evaluator(const Tree& tree, const Library& library, const Surroundings& surroundings,
                     Budget& budget, Effects& effects)
    : tree_{tree},
      library_{library},
      budget_{budget},
      heap_{budget, tree.root().place().length},
      recorder_{surroundings, budget, effects},
      scopes_{heap_},
      environment_{tree, heap_, recorder_},
      readings_(tree.root().descendants() + 2),
      spare_nodes_{kLeastSpareNodes + 2 * readings_.size()},
      reserved_nodes_{spare_nodes_ * 3 / 4} {}

void Evaluator::run() {
  evaluate(tree_.root());
  const std::string cwd = recorder_.cwd;
  for (std::size_t i = 0; i < closures_.size(); ++i) {
    if (closures_[i].was_called) continue;
    scopes_.in_branch([&] { call_closure(i, {}); });
    recorder_.cwd = cwd;
  }
}

Value Evaluator::evaluate(Node node) {
  if (!node) return unknown();
  const Budget::Level level{budget_};
  ++depth_;
  const Node whole = node;
  const std::size_t start = links_.size();
  for (Node head = head_of(node); head; head = head_of(node)) links_.push_back(std::exchange(node, head));
  budget_.work(kWorkOfNode * (1 + links_.size() - start));
  at(node);
  Value value = evaluate_other(node);
  while (links_.size() > start) {
    const Node link = links_.back();
    links_.pop_back();
    at(link);
    value = evaluate_link(link, value);
  }
  at(whole);
  for (const Value& alternative : alternatives_of(value)) note_use(alternative);
  --depth_;
  return value;
}

Value Evaluator::evaluate_children(Node node) {
  Value last;
  for (const Node child : node) last = evaluate(child);
  return last;
}

Value Evaluator::evaluate_branch(Node node, const Value& condition) {
  Value value;
  scopes_.in_branch([&] { environment_.given(condition, [&] { value = evaluate(node); }); });
  return value;
}

bool Evaluator::may_read_again(std::size_t nodes, bool has_constants) {
  if (nodes + (has_constants ? 0 : reserved_nodes_) <= spare_nodes_) {
    spare_nodes_ -= nodes;
    return true;
  }
  if (has_constants) recorder_.add(Unknowable{"a loop or a function that repeats too often to follow"});
  return false;
}

Value Evaluator::repeat(Node loop, const Values& elements, const std::function<Value(const Value&)>& body) {
  budget_.work(elements.size() * sizeof(Value));
  const Value results = heap_.list();
  const std::size_t nodes = (elements.size() - 1) * (loop.descendants() + 1);
  if (elements.size() > 1 && may_read_again(nodes, std::ranges::any_of(elements, is_telling))) {
    for (const Value& element : elements) heap_.append(*results.cell, body(element));
    return results;
  }
  scopes_.in_branch([&] { heap_.append(*results.cell, body(heap_.any_of(elements))); });
  if (elements.size() > 1) heap_.append(*results.cell, unknown());
  return results;
}

Value Evaluator::define_function(Node definition, Cell& scope, const Value* self) {
  budget_.allocate(sizeof(Closure));
  closures_.push_back({definition, &scope, self == nullptr ? nullptr : heap_.keep(*self)});
  return {.kind = Kind::function, .number = static_cast<std::int64_t>(closures_.size() - 1)};
}

Value Evaluator::define_class(const Value& base) {
  const bool inherits = base.is(Kind::dict) && base.cell->depth < kDeepestCall;
  Cell& members = inherits ? scopes_.beneath(*base.cell) : heap_.cell();
  members.is_class = true;
  return {.kind = Kind::dict, .cell = &members};
}

void Evaluator::spread(const Value& list, Arguments& arguments) {
  Cell copy;
  heap_.extend(copy, list);
  arguments.positional.insert(arguments.positional.end(), copy.items.begin(), copy.items.end());
}

void Evaluator::give_back(const Value& result) { results_.push_back(result); }

Value Evaluator::call_closure(std::size_t index, const Arguments& arguments) {
  const Closure closure = closures_[index];
  Reading& reading = readings_[closure.definition.id()];
  if (reading == Reading::now || depth_ > kDeepestCall) return unknown();
  const bool has_constants =
      std::ranges::any_of(arguments.positional, is_telling) ||
      std::ranges::any_of(arguments.keywords, [](const auto& keyword) { return is_telling(keyword.second); });
  if (reading == Reading::before && !may_read_again(closure.definition.descendants(), has_constants))
    return unknown();
  reading = Reading::now;
  closures_[index].was_called = true;
  const Place place = recorder_.place;
  const std::size_t start = results_.size();
  scopes_.within(scopes_.beneath(*closure.scope),
                 [&] { enter_function(closure.definition, closure.self, arguments); });
  const Value result = heap_.any_of(std::span{results_}.subspan(start));
  results_.resize(start);
  recorder_.place = place;
  reading = Reading::before;
  return result;
}

}  // namespace blastwall::code

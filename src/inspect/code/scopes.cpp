#include "inspect/code/scopes.hpp"

namespace blastwall::code {

void Scopes::declare(std::string_view name, const Value& value) { declare_in(*current_, name, value); }

void Scopes::declare_in_function(std::string_view name, const Value& value) {
  Cell* scope = current_;
  while (scope->is_block) scope = scope->parent;
  declare_in(*scope, name, value);
}

void Scopes::declare_in(Cell& scope, std::string_view name, const Value& value) {
  const std::size_t position = scope.position_of(name);
  if (position != kNowhere && scope.items[position].is(Kind::outer)) {
    assign_from(&scope, name, value);
  } else {
    store(scope, name, value);
  }
}

void Scopes::assign_from(Cell* scope, std::string_view name, const Value& value) {
  for (; scope != nullptr; scope = scope->parent) {
    const std::size_t position = scope->position_of(name);
    if (position != kNowhere && !scope->items[position].is(Kind::outer)) break;
  }
  store(scope == nullptr ? *global_ : *scope, name, value);
}

void Scopes::store(Cell& cell, std::string_view key, Value value) {
  const std::size_t position = cell.position_of(key);
  if (branch_ != 0 && position != kNowhere && cell.items[position].branch != branch_) {
    replaced_.push_back({&cell, position, cell.items[position]});
  }
  value.branch = branch_;
  heap_.set(cell, key, value);
}

Cell& Scopes::beneath(Cell& parent) {
  if (parent.depth >= kMaxDepth) {
    throw LimitPassed{concat("the code nests past the depth limit of ", std::to_string(kMaxDepth))};
  }
  Cell& cell = heap_.cell();
  cell.parent = &parent;
  cell.depth = parent.depth + 1;
  return cell;
}

void Scopes::rejoin(std::size_t start) {
  const std::vector<Replaced> changes(replaced_.begin() + static_cast<std::ptrdiff_t>(start),
                                      replaced_.end());
  replaced_.resize(start);
  for (const auto& [cell, position, before] : changes) {
    const Value after = std::exchange(cell->items[position], before);
    const bool is_shared = before.is(Kind::outer) || after.is(Kind::outer);
    store(*cell, cell->keys[position], is_shared ? after : heap_.either(before, after));
  }
}

}  // namespace blastwall::code

#pragma once

#include <utility>

#include "inspect/code/heap.hpp"

namespace blastwall::code {

/// The code's variables. What a branch sets holds within it; after it, the old value is possible too.
class Scopes {
 public:
  explicit Scopes(Heap& heap) : heap_{heap}, global_{&heap.cell()}, current_{global_} {}

  Cell& current() const { return *current_; }
  bool is_global() const { return current_ == global_; }
  const Value* find(std::string_view name) const { return current_->find(name); }

  /// Sets a variable of the current scope, unless that scope shares the name.
  void declare(std::string_view name, const Value& value);
  /// The same, but in the nearest scope that isn't a block.
  void declare_in_function(std::string_view name, const Value& value);
  /// Sets the nearest variable of this name, or else a global one.
  void assign(std::string_view name, const Value& value) { assign_from(current_, name, value); }
  /// Lets the current scope set this variable of a scope around it.
  void share(std::string_view name) { store(*current_, name, {.kind = Kind::outer}); }
  /// Sets an entry of any cell.
  void store(Cell& cell, std::string_view key, Value value);

  /// A new scope or class. Throws LimitPassed if its parents are too many.
  Cell& beneath(Cell& parent);

  template <class Body>
  void within(Cell& scope, const Body& body) {
    Cell* const outer = std::exchange(current_, &scope);
    body();
    current_ = outer;
  }

  template <class Body>
  void in_block(const Body& body) {
    Cell& block = beneath(*current_);
    block.is_block = true;
    within(block, body);
  }

  /// Runs code that may not run.
  template <class Body>
  void in_branch(const Body& body) {
    const std::size_t start = replaced_.size();
    const std::uint32_t outer = std::exchange(branch_, ++branches_);
    body();
    branch_ = outer;
    rejoin(start);
  }

 private:
  struct Replaced {
    Cell* cell;
    std::size_t position;
    Value value;
  };

  void declare_in(Cell& scope, std::string_view name, const Value& value);
  void assign_from(Cell* scope, std::string_view name, const Value& value);
  void rejoin(std::size_t start);

  Heap& heap_;
  Cell* global_;
  Cell* current_;
  std::vector<Replaced> replaced_;  ///< The values from before each open branch.
  std::uint32_t branch_ = 0;
  std::uint32_t branches_ = 0;
};

}  // namespace blastwall::code

#pragma once

#include <algorithm>
#include <deque>
#include <memory_resource>

#include "inspect/budget.hpp"
#include "inspect/code/value.hpp"

namespace blastwall::code {

/// Makes values and owns what they point to, so that cycles and deep nests cost nothing to free.
class Heap {
 public:
  static constexpr std::size_t kMostAlternatives = 16;

  Heap(Budget& budget, std::size_t code_bytes);

  /// Once the code has built far more text than its own size, long texts lose their tails to kUnknownPart.
  Value text(std::string_view content, Marks marks = 0);
  Value path(std::string_view content, Marks marks = 0);
  Value list(std::span<const Value> items = {});
  Value dict();
  Value object(std::string_view type, std::string_view made_from = {});
  Value member(const Value& receiver, std::string_view name);
  Cell& cell();
  std::string_view keep(std::string_view content);
  const Value* keep(const Value& value);

  void append(Cell& list, const Value& item);
  /// Appends the elements of a list. Past the same bound as for text, one unknown item stands for the rest.
  void extend(Cell& list, const Value& more);
  void set(Cell& dict, std::string_view key, const Value& value);
  void merge(Cell& dict, const Value& more);

  /// Past kMostAlternatives, an unknown one stands for the rest.
  Value any_of(std::span<const Value> values);
  Value either(const Value& a, const Value& b) { return any_of(std::array{a, b}); }
  /// The two as strings, joined.
  Value concatenate(const Value& left, const Value& right);

  /// Combines the alternatives of two values: every pair if they are few, else each at least once.
  template <class Combine>
  Value pairwise(const Value& left, const Value& right, const Combine& combine) {
    if (!left.is(Kind::choice) && !right.is(Kind::choice)) return combine(left, right);
    const auto lefts = alternatives_of(left);
    const auto rights = alternatives_of(right);
    const bool are_few = lefts.size() * rights.size() <= kMostAlternatives;
    const std::size_t count = are_few ? lefts.size() * rights.size() : std::max(lefts.size(), rights.size());
    Values results;
    for (std::size_t i = 0; i < count; ++i) {
      results.push_back(
          combine(lefts[i % lefts.size()], rights[(are_few ? i / lefts.size() : i) % rights.size()]));
    }
    return any_of(results);
  }

  template <class Change>
  Value each(const Value& value, const Change& change) {
    return pairwise(value, none(),
                    [&](const Value& alternative, const Value&) { return change(alternative); });
  }

  /// Whether so much more may be built. If so, it is counted.
  bool may_grow(std::size_t bytes);
  Budget& budget() { return budget_; }

 private:
  std::string_view joined(std::string_view left, std::string_view right);
  char* allocate(std::size_t bytes);

  Budget& budget_;
  std::size_t allowance_;
  std::pmr::monotonic_buffer_resource memory_;
  std::deque<Cell> cells_;
  std::span<char> spare_;  ///< Follows the last long text that was joined, so that it can grow in place.
};

}  // namespace blastwall::code

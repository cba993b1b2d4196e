#include "inspect/shell/eval/variables.hpp"

#include <utility>

namespace blastwall::shell {
namespace {

constexpr std::size_t kMaxAlternatives = 16;

bool are_same(const ValuePointer& a, const ValuePointer& b) {
  if (!a || !b || a == b) return a == b;
  return a->function == b->function && std::ranges::equal(a->items, b->items, {}, &Word::text, &Word::text);
}

void add_alternative(Alternatives& values, ValuePointer value) {
  if (std::ranges::any_of(values, [&](const ValuePointer& other) { return are_same(value, other); })) return;
  if (values.size() < kMaxAlternatives) {
    values.push_back(std::move(value));
  } else if (values.back()) {
    values.back() = nullptr;  // The rest become one unknown value.
  }
}

ValuePointer as_left_over(const ValuePointer& value) {
  if (!value || value->left_over || value->items.size() != 1) return value;
  return std::make_shared<const Value>(Value{value->items, value->keys, value->function, true});
}

}  // namespace

std::size_t Choices::choose(std::size_t count) {
  if (next_ == wheels_.size()) wheels_.push_back({0, count});
  return std::min(wheels_[next_++].position, count - 1);
}

bool Choices::advance() {
  next_ = 0;
  while (!wheels_.empty() && ++wheels_.back().position == wheels_.back().count) wheels_.pop_back();
  return !wheels_.empty();
}

ValuePointer Variables::get(std::string_view name) {
  const auto found = current_.find(name);
  if (found == current_.end()) return nullptr;
  const Alternatives& values = found->second;
  if (values.size() == 1 || !choices_) return values[0];
  ValuePointer chosen = values[choices_->choose(values.size())];
  set_alternatives(name, {chosen});
  return chosen;
}

Word Variables::get_word(std::string_view name) {
  const ValuePointer value = get(name);
  return value && !value->items.empty() ? value->items[0] : unknown_word();
}

Alternatives Variables::alternatives(std::string_view name) const {
  const auto found = current_.find(name);
  return found == current_.end() ? Alternatives{nullptr} : found->second;
}

void Variables::set(std::string_view name, Value value) {
  for (const Word& item : value.items) budget_.allocate(sizeof(Word) + item.text.size());
  set_alternatives(name, {std::make_shared<const Value>(std::move(value))});
}

void Variables::set(std::string_view name, Word word) {
  Value value;
  value.items.push_back(std::move(word));
  set(name, std::move(value));
}

void Variables::set_alternatives(std::string_view name, Alternatives values) {
  budget_.allocate(sizeof(Value) + name.size());
  auto found = current_.find(name);
  if (found == current_.end()) found = current_.emplace(name, Alternatives{nullptr}).first;
  constexpr std::size_t kUsualChanges = 16;
  if (journal_.empty()) journal_.reserve(kUsualChanges);
  journal_.emplace_back(found, std::exchange(found->second, std::move(values)));
}

Choices* Variables::choose_with(Choices* choices) { return std::exchange(choices_, choices); }

Variables::Changes Variables::changes_since(Mark mark) const {
  Changes changes;
  for (const auto& [variable, before] : std::span{journal_}.subspan(mark)) {
    if (changes.insert(*variable).second) budget_.allocate(sizeof(Value) + variable->first.size());
  }
  budget_.work(journal_.size() - mark);
  return changes;
}

void Variables::undo(Mark mark) {
  for (; journal_.size() > mark; journal_.pop_back()) {
    journal_.back().first->second = std::move(journal_.back().second);
  }
}

Variables::Changes Variables::take_changes(Mark mark) {
  Changes changes = changes_since(mark);
  undo(mark);
  return changes;
}

void Variables::merge(const std::vector<Changes>& outcomes) {
  struct Merged {
    Alternatives values;
    std::size_t outcomes = 0;
  };
  std::map<std::string_view, Merged> variables;
  for (const Changes& outcome : outcomes) {
    for (const auto& [name, values] : outcome) {
      Merged& merged = variables[name];
      ++merged.outcomes;
      for (const ValuePointer& value : values) add_alternative(merged.values, value);
    }
  }
  for (auto& [name, merged] : variables) {
    if (merged.outcomes < outcomes.size()) {
      for (const ValuePointer& value : alternatives(name)) {
        if (value && !value->items.empty()) budget_.allocate(value->items[0].text.size());
        add_alternative(merged.values, as_left_over(value));
      }
    }
    set_alternatives(name, std::move(merged.values));
  }
}

}  // namespace blastwall::shell

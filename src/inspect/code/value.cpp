#include "inspect/code/value.hpp"

#include <algorithm>

namespace blastwall::code {
namespace {

constexpr std::size_t kMostCharacters = 256;

void add_elements(const Value& value, Values& elements) {
  if (value.is(Kind::list)) {
    elements.insert(elements.end(), value.cell->items.begin(), value.cell->items.end());
  } else if (value.is(Kind::dict) && value.cell->is_environment) {
    elements.push_back(unknown(kVariableNames));
  } else if (value.is(Kind::dict) && !value.cell->is_class) {
    for (const std::string_view key : value.cell->keys) elements.push_back(lasting_text(key));
  } else if (value.is(Kind::text) && value.text.size() <= kMostCharacters) {
    for (std::size_t i = 0; i < value.text.size(); ++i) {
      elements.push_back(lasting_text(value.text.substr(i, 1), value.marks));
    }
  } else if (value.is_given()) {
    elements.push_back(unknown(value.marks));
  }
}

}  // namespace

std::size_t Cell::position_of(std::string_view key) const {
  if (index.empty()) {
    const auto found = std::ranges::find(keys, key);
    return found == keys.end() ? kNowhere : static_cast<std::size_t>(found - keys.begin());
  }
  const auto found = index.find(key);
  return found == index.end() ? kNowhere : found->second;
}

const Value* Cell::find(std::string_view key) const {
  for (const Cell* cell = this; cell != nullptr; cell = cell->parent) {
    const std::size_t position = cell->position_of(key);
    if (position != kNowhere && !cell->items[position].is(Kind::outer)) return &cell->items[position];
  }
  return nullptr;
}

Marks marks_of(const Value& value) {
  const bool has_content = value.is(Kind::list) || value.is(Kind::dict) || value.is(Kind::choice);
  return has_content ? value.marks | value.cell->marks : value.marks;
}

std::string text_of(const Value& value) {
  if (value.is(Kind::number)) return std::to_string(value.number);
  return std::string{value.is_textual() ? value.text : kUnknownText};
}

std::span<const Value> alternatives_of(const Value& value) {
  return value.is(Kind::choice) ? std::span<const Value>{value.cell->items} : std::span{&value, 1};
}

Values elements_of(const Value& value) {
  Values elements;
  for (const Value& alternative : alternatives_of(value)) add_elements(alternative, elements);
  // An empty list may have been filled by code that wasn't followed.
  if (elements.empty()) elements.push_back(unknown(marks_of(value)));
  return elements;
}

Value entry_of(const Value& value, std::string_view key) {
  const bool has_entries = (value.is(Kind::dict) || value.is(Kind::object)) && value.cell != nullptr;
  const Value* found = has_entries ? value.cell->find(key) : nullptr;
  return found == nullptr ? none() : *found;
}

}  // namespace blastwall::code

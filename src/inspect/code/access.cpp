// Variables, attributes and items.

#include "inspect/code/evaluator.hpp"
#include "inspect/names.hpp"

namespace blastwall::code {
namespace {

constexpr std::size_t kLongestName = 200;

/// The position that an index means in a sequence of this size, or kNowhere.
std::size_t position_in(std::size_t size, std::int64_t index) {
  const auto position = static_cast<std::size_t>(index) + (index < 0 ? size : 0);
  return position < size ? position : kNowhere;
}

bool is_key(const Value& key) { return key.is_known_text() || key.is(Kind::number); }

}  // namespace

Value Evaluator::variable(std::string_view name) {
  const Value* bound = scopes_.find(name);
  return bound != nullptr ? *bound : global(name);
}

Value Evaluator::global(std::string_view name) {
  if (name.size() < 2 && name != "$") return unknown();
  if (auto value = property(kGlobalType, none(), name)) return *value;
  if (has_entry(library_.globals, name)) return global_name(name);
  return has_entry(library_.modules, name) ? import_module(name) : unknown();
}

void Evaluator::note_use(const Value& value, std::string_view subject) {
  if (!value.is(Kind::name)) return;
  if (value.type == kGlobalType ? is_listed(value.text, library_.notable)
                                : value.text.find('.') != kNowhere) {
    recorder_.call(value.text, subject);
  }
}

std::optional<Value> Evaluator::property(std::string_view owner, const Value& self, std::string_view name) {
  const Entry* entry = find_entry(library_.properties, owner, name);
  if (entry == nullptr) return std::nullopt;
  Invocation invocation{*this, heap_, recorder_, *entry, owner, name, {}, self};
  return perform(invocation);
}

Value Evaluator::attribute(const Value& object, std::string_view name) {
  if (name.find(kUnknownPart) != kNowhere) return item(object, unknown());
  if (has_entry(library_.reflection, name)) recorder_.call(name);
  return heap_.each(object, [&](const Value& one) { return attribute_of_one(one, name); });
}

Value Evaluator::attribute_of_one(const Value& object, std::string_view name) {
  if (object.is(Kind::name)) return attribute_of_name(object, name);
  if (object.is(Kind::dict)) {
    if (const Value* found = object.cell->find(name)) return *found;
    if (object.cell->is_environment && language() != Language::python && name != "hasOwnProperty") {
      return environment_.read(*object.cell, lasting_text(name));
    }
  }
  if (object.is(Kind::object)) {
    if (auto value = property(object.type, object, name)) return *value;
  }
  if (auto value = property("?", object, name)) return *value;
  return heap_.member(object, name);
}

Value Evaluator::attribute_of_name(const Value& object, std::string_view name) {
  if (auto value = property(object.text, object, name)) return *value;
  if (object.text.size() + name.size() > kLongestName) return unknown();
  Value longer = object;
  longer.text = heap_.keep(concat(object.text, ".", name));
  return longer;
}

Value Evaluator::item(const Value& container, const Value& key) {
  return heap_.pairwise(container, key, [&](const Value& a, const Value& b) { return item_of_one(a, b); });
}

Value Evaluator::item_of_one(const Value& container, const Value& key) {
  const bool is_dict = container.is(Kind::dict);
  if (is_dict && container.cell->is_environment) return environment_.read(*container.cell, key);
  if (key.is(Kind::text) && key.is_known_text() && (!is_dict || language() != Language::python)) {
    // In Python too: that is how the dicts of modules and of globals are read.
    return attribute(container, key.text);
  }
  if (is_dict && is_key(key)) {
    const Value* found = container.cell->find(text_of(key));
    return found != nullptr ? *found : unknown(marks_of(container) & kFromSocket);
  }
  if (container.is(Kind::list) && key.is(Kind::number)) {
    const std::size_t position = position_in(container.cell->items.size(), key.number);
    return position != kNowhere ? container.cell->items[position]
                                : unknown(marks_of(container) & kFromSocket);
  }
  if (container.is(Kind::text) && container.is_known_text() && key.is(Kind::number)) {
    const std::size_t position = position_in(container.text.size(), key.number);
    return position != kNowhere ? lasting_text(container.text.substr(position, 1)) : unknown();
  }
  if (container.is(Kind::list) || (is_dict && !container.cell->is_class)) {
    const std::span<const Value> items = container.cell->items;
    const Value any = heap_.any_of(items.first(std::min(items.size(), Heap::kMostAlternatives)));
    return heap_.either(any, unknown(marks_of(container)));
  }
  note_use(container);
  if (container.is(Kind::name) && !key.is(Kind::number) && has_entry(library_.modules, container.text)) {
    recorder_.add(Unknowable{concat("a member of ", container.text, " that is named when the code runs")});
  }
  return unknown(container.marks);
}

void Evaluator::set_item(const Value& container, const Value& key, const Value& value) {
  for (const Value& one : alternatives_of(container)) {
    if (!one.is(Kind::dict) && !one.is(Kind::list)) continue;
    Cell& cell = *one.cell;
    cell.marks |= marks_of(value);
    if (one.is(Kind::dict) && is_key(key)) {
      scopes_.store(cell, key.is(Kind::number) ? heap_.keep(text_of(key)) : key.text, value);
    } else if (one.is(Kind::list) && key.is(Kind::number)) {
      const std::size_t position = position_in(cell.items.size(), key.number);
      if (position != kNowhere) cell.items[position] = value;
    }
  }
}

}  // namespace blastwall::code

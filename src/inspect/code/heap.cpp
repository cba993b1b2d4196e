#include "inspect/code/heap.hpp"

namespace blastwall::code {
namespace {

constexpr std::size_t kLeastAllowance = std::size_t{2} << 20;
constexpr std::size_t kShortText = 256;
constexpr std::size_t kFewItems = 16;

bool is_same(const Value& a, const Value& b) {
  return a.kind == b.kind && a.marks == b.marks && a.number == b.number && a.cell == b.cell &&
         a.receiver == b.receiver && a.type == b.type && a.text == b.text;
}

}  // namespace

Heap::Heap(Budget& budget, std::size_t code_bytes)
    : budget_{budget}, allowance_{kLeastAllowance + 6 * code_bytes} {}

bool Heap::may_grow(std::size_t bytes) {
  if (bytes > allowance_) return false;
  allowance_ -= bytes;
  return true;
}

char* Heap::allocate(std::size_t bytes) {
  budget_.allocate(bytes);
  return static_cast<char*>(memory_.allocate(bytes + 1, 1));
}

std::string_view Heap::keep(std::string_view content) {
  char* const copy = allocate(content.size());
  std::ranges::copy(content, copy);
  return {copy, content.size()};
}

const Value* Heap::keep(const Value& value) {
  budget_.allocate(sizeof(Value));
  return new (memory_.allocate(sizeof(Value), alignof(Value))) Value{value};
}

Cell& Heap::cell() {
  budget_.allocate(sizeof(Cell));
  return cells_.emplace_back();
}

Value Heap::text(std::string_view content, Marks marks) {
  budget_.work(content.size());
  if (content.size() <= kShortText || may_grow(content.size())) return lasting_text(keep(content), marks);
  return lasting_text(keep(concat(content.substr(0, kShortText), kUnknownText)), marks);
}

Value Heap::path(std::string_view content, Marks marks) {
  return {.kind = Kind::object, .marks = marks, .text = text(content).text, .type = kPathType};
}

Value Heap::list(std::span<const Value> items) {
  Cell& content = cell();
  for (const Value& item : items) append(content, item);
  return {.kind = Kind::list, .cell = &content};
}

Value Heap::dict() { return {.kind = Kind::dict, .cell = &cell()}; }

Value Heap::object(std::string_view type, std::string_view made_from) {
  return {.kind = Kind::object, .text = text(made_from).text, .type = type, .cell = &cell()};
}

Value Heap::member(const Value& receiver, std::string_view name) {
  return {.kind = Kind::member, .marks = receiver.marks, .text = name, .receiver = keep(receiver)};
}

void Heap::append(Cell& list, const Value& item) {
  budget_.allocate(sizeof(Value));
  list.marks |= marks_of(item);
  list.items.push_back(item);
}

void Heap::extend(Cell& list, const Value& more) {
  if (!more.is(Kind::list)) {
    for (const Value& element : elements_of(more)) append(list, element);
    return;
  }
  const std::size_t count = more.cell->items.size();
  const bool is_whole = count <= kFewItems || may_grow(count * sizeof(Value));
  for (std::size_t i = 0; i < (is_whole ? count : kFewItems); ++i) append(list, Value{more.cell->items[i]});
  if (!is_whole) append(list, unknown(marks_of(more)));
}

void Heap::set(Cell& dict, std::string_view key, const Value& value) {
  if (const std::size_t position = dict.position_of(key); position != kNowhere) {
    dict.items[position] = value;
    dict.marks |= marks_of(value);
    return;
  }
  budget_.allocate(sizeof(Value));  // About what the key and its index take.
  append(dict, value);
  dict.keys.push_back(key);
  if (dict.keys.size() <= kFewItems) return;
  for (std::size_t i = dict.index.size(); i < dict.keys.size(); ++i) dict.index.emplace(dict.keys[i], i);
}

void Heap::merge(Cell& dict, const Value& more) {
  dict.marks |= marks_of(more);
  for (const Value& other : alternatives_of(more)) {
    if (!other.is(Kind::dict)) continue;
    dict.is_environment = dict.is_environment || other.cell->is_environment;
    const std::size_t count = other.cell->keys.size();
    if (count > kFewItems && !may_grow(count * sizeof(Value))) continue;
    for (std::size_t i = 0; i < count; ++i) set(dict, other.cell->keys[i], Value{other.cell->items[i]});
  }
}

Value Heap::any_of(std::span<const Value> values) {
  if (values.size() == 1) return values.front();
  Values distinct;
  for (const Value& value : values) {
    for (const Value& alternative : alternatives_of(value)) {
      budget_.work(alternative.text.size());
      if (distinct.size() == kMostAlternatives) {
        distinct.back() = unknown(marks_of(distinct.back()) | marks_of(alternative));
      } else if (std::ranges::none_of(distinct,
                                      [&](const Value& seen) { return is_same(seen, alternative); })) {
        distinct.push_back(alternative);
      }
    }
  }
  if (distinct.size() <= 1) return distinct.empty() ? unknown() : distinct.front();
  return {.kind = Kind::choice, .cell = list(distinct).cell};
}

std::string_view Heap::joined(std::string_view left, std::string_view right) {
  if (left.ends_with(kUnknownPart) && right.starts_with(kUnknownPart)) right.remove_prefix(1);
  if (left.empty() || right.empty()) return left.empty() ? right : left;
  const std::size_t size = left.size() + right.size();
  if (size <= kShortText) return keep(concat(left, right));
  if (std::to_address(left.end()) != spare_.data() || right.size() > spare_.size()) {
    if (!may_grow(2 * size)) {
      const std::string start = concat(left.substr(0, kShortText), right.substr(0, kShortText));
      return keep(concat(start.substr(0, kShortText), kUnknownText));
    }
    spare_ = {allocate(2 * size), 2 * size};
    std::ranges::copy(left, spare_.begin());
    spare_ = spare_.subspan(left.size());
  }
  std::ranges::copy(right, spare_.begin());
  spare_ = spare_.subspan(right.size());
  return {spare_.data() - size, size};
}

Value Heap::concatenate(const Value& left, const Value& right) {
  const auto view = [this](const Value& value) {
    if (value.is(Kind::number)) return keep(text_of(value));
    return value.is_textual() ? value.text : kUnknownText;
  };
  return pairwise(left, right, [&](const Value& a, const Value& b) {
    return lasting_text(joined(view(a), view(b)), marks_of(a) | marks_of(b));
  });
}

}  // namespace blastwall::code

#include "inspect/code/operators.hpp"

#include "inspect/code/tree.hpp"

namespace blastwall::code {
namespace {

constexpr std::int64_t kMostRepeats = 64;

Value arithmetic(std::string_view symbol, std::int64_t left, std::int64_t right) {
  const auto a = static_cast<std::uint64_t>(left);
  const auto b = static_cast<std::uint64_t>(right);
  const auto result = [](std::uint64_t bits) { return number(static_cast<std::int64_t>(bits)); };
  switch (tag(symbol)) {
    case tag("+"):
      return result(a + b);
    case tag("-"):
      return result(a - b);
    case tag("*"):
      return result(a * b);
    case tag("|"):
      return result(a | b);
    case tag("&"):
      return result(a & b);
    case tag("^"):
      return result(a ^ b);
    case tag("<<"):
      return b < 64 ? result(a << b) : unknown();
    default:
      return unknown();
  }
}

Value add(Heap& heap, const Value& left, const Value& right) {
  if (left.is_textual() || right.is_textual()) return heap.concatenate(left, right);
  if (!left.is(Kind::list) && !right.is(Kind::list)) return unknown(marks_of(left) | marks_of(right));
  const Value sum = heap.list();
  heap.extend(*sum.cell, left);
  heap.extend(*sum.cell, right);
  return sum;
}

Value unite(Heap& heap, const Value& left, const Value& right) {
  // The bits of a mode that are known to be set.
  if (left.is(Kind::number) || right.is(Kind::number)) return left.is(Kind::number) ? left : right;
  if (!left.is(Kind::dict) && !right.is(Kind::dict)) return unknown();
  const Value both = heap.dict();
  heap.merge(*both.cell, left);
  heap.merge(*both.cell, right);
  return both;
}

Value repeated(Heap& heap, const Value& text, std::int64_t count) {
  if (count > kMostRepeats) return heap.concatenate(text, unknown());
  Value all = lasting_text("");
  for (std::int64_t i = 0; i < count; ++i) all = heap.concatenate(all, text);
  return all;
}

Value operate_on_one(Heap& heap, std::string_view symbol, const Value& left, const Value& right) {
  if (is_one_of(symbol, {"or", "||", "??"})) {
    if (left.is(Kind::none) || (left.is(Kind::text) && left.text.empty())) return right;
    return left.is_known_text() ? left : heap.either(left, right);
  }
  if (symbol == "and" || symbol == "&&") return left.is(Kind::name_test) ? heap.either(left, right) : right;
  if (left.is(Kind::number) && right.is(Kind::number)) return arithmetic(symbol, left.number, right.number);
  if (symbol == "+") return add(heap, left, right);
  if (symbol == "|") return unite(heap, left, right);
  if (symbol == "%" && left.is(Kind::text)) return percent_format(heap, left, right);
  if (symbol == "*" && left.is(Kind::text) && right.is(Kind::number))
    return repeated(heap, left, right.number);
  if (symbol == "/" && (left.is_object(kPathType) || right.is_textual())) {
    return heap.path(joined_path(text_of(left), text_of(right), true), left.marks | right.marks);
  }
  return unknown();
}

/// The positions that a slice takes from a sequence of this size.
std::vector<std::size_t> positions_in(std::int64_t size, const Value& from, const Value& to,
                                      std::int64_t step) {
  const std::int64_t lowest = step < 0 ? -1 : 0;
  const auto bound = [&](const Value& given, std::int64_t otherwise) {
    if (!given.is_given()) return otherwise;
    return std::clamp(given.number < 0 ? given.number + size : given.number, lowest, size + lowest);
  };
  const std::int64_t end = bound(to, step < 0 ? -1 : size);
  std::vector<std::size_t> positions;
  for (std::int64_t i = bound(from, step < 0 ? size - 1 : 0); step < 0 ? i > end : i < end; i += step) {
    positions.push_back(static_cast<std::size_t>(i));
  }
  return positions;
}

}  // namespace

Value operate(Heap& heap, std::string_view symbol, const Value& left, const Value& right) {
  return heap.pairwise(left, right,
                       [&](const Value& a, const Value& b) { return operate_on_one(heap, symbol, a, b); });
}

Value slice_of(Heap& heap, const Value& sequence, const Value& from, const Value& to, const Value& step) {
  const auto is_bound = [](const Value& bound) { return bound.is(Kind::number) || !bound.is_given(); };
  const std::int64_t stride =
      step.is_given() ? std::clamp<std::int64_t>(step.number, INT32_MIN, INT32_MAX) : 1;
  return heap.each(sequence, [&](const Value& one) {
    const bool is_list = one.is(Kind::list);
    const std::size_t size = is_list ? one.cell->items.size() : one.text.size();
    heap.budget().work(size);
    if (!is_bound(from) || !is_bound(to) || !is_bound(step) || stride == 0 ||
        !(is_list ? heap.may_grow(size * sizeof(Value)) : one.is_known_text())) {
      return unknown(marks_of(one));
    }
    std::string characters;
    Values items;
    for (const std::size_t position : positions_in(static_cast<std::int64_t>(size), from, to, stride)) {
      if (is_list) {
        items.push_back(one.cell->items[position]);
      } else {
        characters += one.text[position];
      }
    }
    return is_list ? heap.list(items) : heap.text(characters, one.marks);
  });
}

Value percent_format(Heap& heap, const Value& pattern, const Value& arguments) {
  const std::span<const Value> given =
      arguments.is(Kind::list) ? arguments.cell->items : std::span{&arguments, 1};
  heap.budget().work(pattern.text.size());
  Value result = lasting_text("", pattern.marks | marks_of(arguments));
  std::size_t used = 0;
  for (std::string_view rest = pattern.text; !rest.empty();) {
    const std::size_t percent = std::min(rest.find('%'), rest.size());
    result = heap.concatenate(result, lasting_text(rest.substr(0, percent)));
    rest.remove_prefix(std::min(percent + 1, rest.size()));
    std::optional<Value> field;
    if (rest.starts_with('(')) {
      const std::size_t close = std::min(rest.find(')'), rest.size() - 1);
      field = entry_of(arguments, rest.substr(1, close - 1));
      rest.remove_prefix(close + 1);
    }
    const std::size_t letter = rest.find_first_not_of("#0123456789-+ .*");
    if (letter == kNowhere) break;
    if (rest[letter] == '%') field = lasting_text("%");
    if (!field) field = used < given.size() ? given[used++] : unknown();
    const bool is_plain = letter == 0 && std::string_view{"sdi%"}.find(rest[letter]) != kNowhere;
    result = heap.concatenate(result, is_plain ? *field : unknown());
    rest.remove_prefix(letter + 1);
  }
  return result;
}

std::string joined_path(std::string_view folder, std::string_view name, bool may_restart) {
  if (folder.empty() || (may_restart && name.starts_with('/'))) return std::string{name};
  if (name.empty()) return std::string{folder};
  if (folder.ends_with('/')) folder.remove_suffix(1);
  return concat(folder, name.starts_with('/') ? "" : "/", name);
}

}  // namespace blastwall::code

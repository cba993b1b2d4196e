#include "inspect/code/environment.hpp"

#include "inspect/shell/words.hpp"

namespace blastwall::code {

Environment::Environment(const Tree& tree, Heap& heap, Recorder& recorder)
    : heap_{heap}, recorder_{recorder}, truth_tests_{tree, heap.budget()}, variables_{heap.dict()} {
  variables_.cell->is_environment = true;
  variables_.cell->marks = kVariableValues;
}

Value Environment::read(const Cell& variables, const Value& name) {
  if (name.is(Kind::name_test)) read_matches(name);
  if (!name.is(Kind::text) || name.text == kUnknownText) {
    return unknown((name.marks & kVariableNames) != 0 ? kVariableValues : 0);
  }
  if (const Value* own = variables.find(name.text)) return *own;
  recorder_.add(
      ReadsVariable{.name = std::string{name.text}, .is_only_tested = truth_tests_.has(recorder_.place)});
  if (is_one_of(name.text, {"HOME", "USERPROFILE"})) return heap_.text(recorder_.home());
  return name.text == "PWD" ? heap_.text(recorder_.cwd) : unknown();
}

void Environment::show(const Value& value) {
  if ((marks_of(value) & kVariableValues) == 0) return;
  if (is_search(search_)) {
    read_matches(search_);
  } else if (!has_searched_ || value.cell == variables_.cell) {
    recorder_.add(ReadsVariable{"*"});
  }
}

Value Environment::test(const Value& subject, const Value& pattern) {
  if ((marks_of(subject) & kVariableNames) == 0) return unknown();
  has_searched_ = true;
  Values tests;
  for (const Value& wanted : pattern.is(Kind::list) ? elements_of(pattern) : Values{pattern}) {
    if (wanted.is(Kind::text) || wanted.is_object("regex")) {
      tests.push_back({.kind = Kind::name_test, .text = wanted.text});
    }
  }
  return heap_.any_of(tests);
}

Value Environment::filtered(const Value& element, const Value& condition) {
  if (!is_search(condition)) return element;
  if ((marks_of(element) & kVariableValues) == 0)
    return (element.marks & kVariableNames) != 0 ? condition : element;
  read_matches(condition);
  return unknown();
}

bool Environment::is_search(const Value& condition) {
  return std::ranges::any_of(alternatives_of(condition),
                             [](const Value& part) { return part.is(Kind::name_test); });
}

void Environment::read_matches(const Value& search) {
  for (const Value& part : alternatives_of(search)) {
    if (!part.is(Kind::name_test)) continue;
    for (std::string_view rest = part.text; !rest.empty();) {
      const std::size_t length = shell::name_length(rest);
      if (length > 1) recorder_.add(ReadsVariable{uppercase(rest.substr(0, length))});
      rest.remove_prefix(std::max<std::size_t>(length, 1));
    }
  }
}

}  // namespace blastwall::code

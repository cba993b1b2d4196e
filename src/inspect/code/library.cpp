#include "inspect/code/library.hpp"

#include "inspect/code/evaluator.hpp"
#include "inspect/names.hpp"

namespace blastwall::code {
namespace {

Value argument_at(const Invocation& call, std::string_view where) {
  const Arguments& arguments = call.arguments;
  if (where == "self") return call.self;
  if (where.front() >= '0' && where.front() <= '9') {
    const auto position = static_cast<std::size_t>(where.front() - '0');
    return where.ends_with('*') ? call.heap.list(arguments.from(position)) : arguments.at(position);
  }
  for (const auto& [keyword, value] : arguments.keywords) {
    if (keyword == where) return value;
  }
  if (call.is_python()) return none();
  for (const Value& options : arguments.positional) {
    if (const Value option = entry_of(options, where); option.is_given()) return option;
  }
  return none();
}

}  // namespace

bool has_word(std::string_view list, std::string_view word) {
  if (word.empty() || word.find(' ') != kNowhere) return false;
  for (std::size_t at = list.find(word); at != kNowhere; at = list.find(word, at + 1)) {
    const std::size_t end = at + word.size();
    if ((at == 0 || list[at - 1] == ' ') && (end == list.size() || list[end] == ' ')) return true;
  }
  return false;
}

const Entry* find_entry(Table table, std::string_view owner, std::string_view name) {
  for (const Entry& entry : table) {
    const bool is_owner =
        entry.owners.ends_with('*') ? is_listed(owner, entry.owners) : has_word(entry.owners, owner);
    if (is_owner && is_listed(name, entry.names)) return &entry;
  }
  return nullptr;
}

Values Arguments::from(std::size_t position) const {
  const auto rest = std::span{positional}.subspan(std::min(position, positional.size()));
  return {rest.begin(), rest.end()};
}

bool Invocation::is_python() const { return evaluator.language() == Language::python; }

std::optional<std::string_view> Invocation::setting(std::string_view role) const {
  std::optional<std::string_view> found;
  std::ignore = any_entry(entry.roles, [&](std::string_view pair) {
    if (pair.substr(0, pair.find('=')) == role) found = pair.substr(std::min(role.size() + 1, pair.size()));
    return found.has_value();
  });
  return found;
}

Value Invocation::argument(std::string_view where) const {
  for (const std::string_view place : split(where, '|')) {
    if (const Value found = argument_at(*this, place); found.is_given()) return found;
  }
  return none();
}

}  // namespace blastwall::code

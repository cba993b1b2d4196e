#include "inspect/code/library.hpp"

#include <map>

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

const Entry* find_entry(Table table, std::string_view owner, std::string_view name) {
  // The tables are constants, and code names few owners.
  constexpr std::size_t kMostRemembered = 512;
  constexpr std::size_t kLongestOwner = 256;
  thread_local std::map<std::pair<const Entry*, std::string>, std::vector<const Entry*>> by_owner;
  if (by_owner.size() > kMostRemembered) by_owner.clear();
  const auto [owned, is_new] =
      by_owner.try_emplace({table.data(), std::string{owner.substr(0, kLongestOwner)}});
  for (const Entry& entry : is_new ? table : Table{}) {
    if (entry.owners.ends_with('*') ? is_listed(owner, entry.owners) : has_entry(entry.owners, owner))
      owned->second.push_back(&entry);
  }
  for (const Entry* entry : owned->second) {
    if (is_listed(name, entry->names)) return entry;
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

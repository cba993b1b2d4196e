#pragma once

#include <optional>

#include "inspect/code/value.hpp"
#include "inspect/word_list.hpp"

namespace blastwall::code {

class Evaluator;
class Heap;
class Recorder;
struct Invocation;

/// A row of a table of library functions, methods or properties.
struct Entry {
  /// Dotted modules or classes, types of objects, "global", "str", "list", "dict", or "?" for any receiver.
  /// Spaces separate them. If the last ends in `*`, they are patterns.
  WordList owners;
  WordList names;  ///< Patterns.
  /// `role=where` pairs. `where` lists, between bars, the places to look for an argument: a position, a
  /// keyword (in JavaScript, a key of an object argument), `self`, or `N*` for all from position N on.
  /// roles.cpp acts on the common roles; the others are the handler's.
  std::string_view roles;
  Value (*handler)(Invocation&) = nullptr;
};
using Table = std::span<const Entry>;

/// What the evaluator knows of a language's library.
struct Library {
  Language language;
  Table functions;
  Table properties;
  WordList globals;     ///< The names that need no import, as far as the tables use them.
  WordList notable;     ///< Patterns for those of them that yield Calls.
  WordList modules;     ///< Taken for modules even without an import.
  WordList reflection;  ///< Attributes that yield Calls, whatever they belong to.
};

[[nodiscard]] const Entry* find_entry(Table table, std::string_view owner, std::string_view name);
/// The methods that both languages' strings, lists, dicts and library objects have.
[[nodiscard]] Table shared_methods();

struct Arguments {
  Values positional;
  std::vector<std::pair<std::string_view, Value>> keywords;
  bool is_template = false;  ///< A tagged template: a list of its pieces, then what stands between them.

  Value at(std::size_t position) const {
    return position < positional.size() ? positional[position] : none();
  }
  Values from(std::size_t position) const;
};

/// One call of an Entry.
struct Invocation {
  Evaluator& evaluator;
  Heap& heap;
  Recorder& recorder;
  const Entry& entry;
  std::string_view owner;
  std::string_view name;
  std::string_view holder;  ///< `stdin` in child.stdin.write(), where `self` is the child.
  Value self;
  Arguments arguments;
  Value made;  ///< The object that the role `makes` asks for.

  bool is_python() const;
  /// The text after `role=`, if the entry has that role.
  std::optional<std::string_view> setting(std::string_view role) const;
  /// The first argument that is given in one of these places, or none.
  Value argument(std::string_view where) const;
  Value role(std::string_view role_name) const { return argument(setting(role_name).value_or("")); }
};

/// Yields the call's effects, and returns its result.
Value perform(Invocation& call);

}  // namespace blastwall::code

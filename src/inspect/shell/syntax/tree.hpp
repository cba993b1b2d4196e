#pragma once

#include <forward_list>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

#include "inspect/budget.hpp"

namespace blastwall::shell {

struct Expansion;
struct Pipeline;
using List = std::vector<Pipeline>;

/// A piece of a word.
struct Part {
  enum class Kind : char {
    text,
    parameter,   ///< `text` is the name. With braces it may have an expansion.
    command,     ///< $( ) and backticks.
    process,     ///< <( ) and >( ).
    opaque,      ///< Arithmetic or an extended glob: only the substitutions in its operand matter.
    unreadable,  ///< A mistake that bash reports only when it gets there.
  };

  Kind kind = Kind::text;
  bool quoted = false;
  std::string_view text;
  const Expansion* expansion = nullptr;
};
using Parts = std::vector<Part>;

struct Expansion {
  char prefix = 0;  ///< `#` for a length, `!` for an indirection.
  Parts subscript;
  std::string_view operation;  ///< Such as `:-` or `##`.
  Parts operand;
  Parts replacement;
  List commands;
};

struct Assignment {
  std::string_view name;
  Parts subscript;
  bool appends = false;
  bool is_array = false;
  std::vector<Parts> values;
};

struct Redirection {
  std::string_view descriptor;
  std::string_view operation;
  Parts target;
  const Parts* document = nullptr;  ///< The body of a here-document.
  std::string_view source;
};

struct Command {
  enum class Kind : char {
    simple,
    declaration,  ///< export and its kin: `assignments` are its arguments.
    group,
    subshell,   ///< A coprocess too.
    condition,  ///< `bodies` alternate between a test and its branch; an odd last one is the else.
    loop,       ///< `bodies` are the test, if there is one, and the body.
    for_each,   ///< Sets `name` to each of `words`.
    selection,  ///< case: `words` are the subject and the patterns.
    test,       ///< [[ ]]
    arithmetic,
    function,
  };

  Kind kind = Kind::simple;
  std::string_view name;
  std::vector<Assignment> assignments;
  std::vector<Parts> words;
  std::vector<Redirection> redirections;
  std::vector<List> bodies;
  std::string_view source;
  std::vector<std::string_view> spellings;  ///< For a simple command: the source of each of its words.
};

struct Pipeline {
  enum class Runs : char { always, on_success, on_failure };

  Runs runs = Runs::always;
  bool in_background = false;  ///< Set on every pipeline of the `&&` and `||` chain.
  std::vector<Command> commands;
};

/// Owns what syntax trees point to, other than their source.
struct Arena {
  std::forward_list<std::string> texts;
  std::forward_list<Expansion> expansions;
  std::forward_list<Parts> documents;
};

struct SyntaxError : std::runtime_error {
  using std::runtime_error::runtime_error;
};

/// Parses bash, with extended globs on. Throws SyntaxError or LimitPassed; `commands` then holds those before
/// it.
void parse(std::string_view source, List& commands, Arena& arena, Budget& budget);

[[nodiscard]] inline bool is_bare_text(const Part& part) {
  return part.kind == Part::Kind::text && !part.quoted;
}

/// The text of a word that is one piece without quotes; otherwise empty.
[[nodiscard]] inline std::string_view plain_text(const Parts& word) {
  return word.size() == 1 && is_bare_text(word[0]) ? word[0].text : "";
}

}  // namespace blastwall::shell

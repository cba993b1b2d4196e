#pragma once

#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "inspect/shell/syntax/tree.hpp"
#include "inspect/shell/words.hpp"

namespace blastwall::shell {

// All of the shell's state is kept as variables, under names that no script can assign.
inline constexpr std::string_view kWorkingFolder = ".";
inline constexpr std::string_view kFolderStack = "+";
inline constexpr std::string_view kArguments = "@";
inline constexpr std::string_view kShellIdentity = "$";
[[nodiscard]] inline std::string function_key(std::string_view name) { return concat(name, "()"); }
[[nodiscard]] inline std::string alias_key(std::string_view name) { return concat(name, "="); }

struct Value {
  std::vector<Word> items;            ///< One for a string, none if it was unset.
  Strings keys;                       ///< The items' subscripts; empty if they count from 0.
  const Command* function = nullptr;  ///< Its one item is the identity of the shell that defined it.
  bool left_over = false;             ///< Holds only if a branch that changes it was skipped.
};

/// Null for a variable that the script has not set.
using ValuePointer = std::shared_ptr<const Value>;
using Alternatives = std::vector<ValuePointer>;

/// Walks through the combinations of alternatives that a statement consults, one combination a pass.
class Choices {
 public:
  std::size_t choose(std::size_t count);
  /// Prepares the next pass, if there is a combination left.
  bool advance();
  bool empty() const { return wheels_.empty(); }

 private:
  struct Wheel {
    std::size_t position;
    std::size_t count;
  };
  std::vector<Wheel> wheels_;
  std::size_t next_ = 0;
};

/// After a branch that may not have run, a variable has several possible values. A journal makes the cost of
/// a subshell or a branch proportional to what it changes.
class Variables {
 public:
  using Mark = std::size_t;
  using Changes = std::map<std::string, Alternatives, std::less<>>;

  explicit Variables(Budget& budget) : budget_{budget} {}

  /// One possible value, which the variable then keeps for the rest of the pass.
  ValuePointer get(std::string_view name);
  /// The first item, or an unknown word.
  Word get_word(std::string_view name);
  Alternatives alternatives(std::string_view name) const;
  void set(std::string_view name, Value value);
  void set(std::string_view name, Word word);
  void set_alternatives(std::string_view name, Alternatives values);
  /// Sets which pass `get` serves, and returns the previous one.
  Choices* choose_with(Choices* choices);

  Mark mark() const { return journal_.size(); }
  Changes changes_since(Mark mark) const;
  void undo(Mark mark);
  /// Goes back to the mark, and returns what had changed.
  Changes take_changes(Mark mark);
  /// Makes each variable any of the values that it has after one of the outcomes.
  void merge(const std::vector<Changes>& outcomes);

 private:
  Budget& budget_;
  Changes current_;
  std::vector<std::pair<Changes::iterator, Alternatives>> journal_;
  Choices* choices_ = nullptr;
};

}  // namespace blastwall::shell

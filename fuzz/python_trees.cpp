// The quick Python parser against tree-sitter.

#include "inspect/python/lines.hpp"
#include "inspect/python/quick/quick.hpp"
#include "targets.hpp"

namespace blastwall::fuzz {
namespace {

using code::Node;
using code::Tree;

/// tree-sitter counts the comments and blank lines around a block to it, and to what ends with it.
bool has_loose_ends(Node node) {
  Node last;
  for (const Node child : node) last = child;
  return node.is("module") || node.is("block") || (last && has_loose_ends(last));
}

void compare_trees(const Tree& quick, const Tree& reference) {
  for (std::uint32_t id = 1; id <= 1 + quick.root().descendants(); ++id) {
    const Node ours = quick.at(id);
    const Node theirs = reference.at(id);
    const bool is_alike = ours.kind() == theirs.kind() && ours.field() == theirs.field() &&
                          ours.descendants() == theirs.descendants() && ours.next() == theirs.next();
    const bool is_in_place = ours.place().offset == theirs.place().offset && ours.text() == theirs.text();
    if (!is_alike || !(is_in_place || has_loose_ends(ours)))
      throw std::logic_error{concat("the trees differ at: ", shorten(ours.text(), 200))};
  }
}

}  // namespace

bool has_quick_tree(std::string_view input) {
  Budget budget;
  const std::string readable = code::python::prepare(input, false).readable;
  const std::optional<Tree> quick = code::python::parse_quickly(input, readable, budget);
  if (!quick) return false;
  Tree reference{code::Grammar::python, input, readable, budget};
  if (reference.damage() != 0)
    reference = Tree{code::Grammar::python, input, code::python::prepare(input, true).readable, budget};
  require(reference.damage() == 0, "what the quick parser takes is Python");
  compare_trees(*quick, reference);
  return true;
}

void trees(std::string_view input) {
  try {
    has_quick_tree(input);
  } catch (const LimitPassed&) {
    return;
  }
}

}  // namespace blastwall::fuzz

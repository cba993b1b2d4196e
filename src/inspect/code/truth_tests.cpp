#include "inspect/code/truth_tests.hpp"

#include <array>

#include "base/text.hpp"

namespace blastwall::code {
namespace {

using Operands = std::array<Node, 2>;

bool is_nothing(Node node) { return is_one_of(node.text(), {"None", "null", "undefined", "''", "\"\""}); }

bool is_conversion(Node node) { return node.is("identifier") && is_one_of(node.text(), {"bool", "Boolean"}); }

Operands compared_with_nothing(Node left, Node right) {
  return {is_nothing(right) ? left : Node{}, is_nothing(left) ? right : Node{}};
}

/// The children of which `node` takes only the truth. `is_tested` says that the same goes for `node` itself.
Operands tested_by(Node node, bool is_tested) {
  switch (node.kind()) {
    case tag("if_statement"):
    case tag("elif_clause"):
    case tag("while_statement"):
    case tag("ternary_expression"):
      return {node["condition"]};
    case tag("assert_statement"):
    case tag("if_clause"):
    case tag("not_operator"):
      return {node.first()};
    case tag("conditional_expression"):
      return {node.first().next()};
    case tag("unary_expression"):
      return {is_one_of(node["operator"].text(), {"!", "typeof"}) ? node["argument"] : Node{}};
    case tag("parenthesized_expression"):
      return {is_tested ? node.first() : Node{}};
    case tag("comparison_operator"): {
      const Node right = node.first().next().next();
      return right.next() ? Operands{} : compared_with_nothing(node.first(), right);
    }
    case tag("boolean_operator"):
    case tag("binary_expression"): {
      const std::string_view symbol = node["operator"].text();
      if (is_one_of(symbol, {"==", "===", "!=", "!=="}))
        return compared_with_nothing(node["left"], node["right"]);
      if (is_tested && is_one_of(symbol, {"and", "&&", "or", "||", "??"}))
        return {node["left"], node["right"]};
      // The left of an `and` is its result only if it is empty.
      return {is_one_of(symbol, {"and", "&&"}) ? node["left"] : Node{}};
    }
    default:
      return {};
  }
}

}  // namespace

bool TruthTests::has(Place expression) {
  if (!found_) found_ = find_all();
  return std::ranges::binary_search(*found_, std::pair{expression.offset, expression.length});
}

TruthTests::Extents TruthTests::find_all() const {
  const std::uint32_t end = tree_.root().descendants() + 2;
  budget_.work(end);
  bool is_conversion_rebound = false;
  for (std::uint32_t id = 1; id < end; ++id) {
    const Node node = tree_.at(id);
    if (node.is("type") && node.descendants() == 1) ++id;  // As in `-> bool`.
    is_conversion_rebound |= is_conversion(node) && !node.is_field("function");
  }
  std::vector<bool> is_tested(end);
  Extents found;
  for (std::uint32_t id = 1; id < end; ++id) {  // Parents come before their children.
    const Node node = tree_.at(id);
    for (const Node operand : tested_by(node, is_tested[id])) is_tested[operand.id()] = true;
    const bool is_call = node.is("call") || node.is("call_expression");
    if (is_call && !is_conversion_rebound && is_conversion(node["function"]))
      is_tested[node["arguments"].first().id()] = true;
    if (is_tested[id] &&
        (is_call || node.is("subscript") || node.is("subscript_expression") || node.is("member_expression")))
      found.emplace_back(node.place().offset, node.place().length);
  }
  budget_.allocate(found.size() * sizeof(Extents::value_type));
  std::ranges::sort(found);
  return found;
}

}  // namespace blastwall::code

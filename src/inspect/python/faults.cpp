#include "inspect/python/faults.hpp"

namespace blastwall::code::python {
namespace {

/// Nothing if the node doesn't start a logical line.
std::optional<std::string_view> indentation_of(Node node, std::string_view text) {
  std::string_view before = text.substr(0, node.place().offset);
  const std::string_view blanks = before.substr(before.find_last_not_of(" \t") + 1);
  before.remove_suffix(blanks.size());
  const bool is_continued = before.ends_with("\\\n") || before.ends_with("\\\r\n");
  if (is_continued || !(before.empty() || before.ends_with('\n'))) return std::nullopt;
  return blanks;
}

Node misplaced_statement_in(Node block, std::string_view text) {
  std::optional<std::string_view> usual;
  for (const Node statement : block) {
    const auto indentation = indentation_of(statement, text);
    if (usual && indentation && indentation != usual) return statement;
    if (!usual) usual = indentation;
  }
  return {};
}

}  // namespace

Node first_fault_in(const Tree& tree, std::string_view text) {
  for (std::uint32_t id = 1; id <= 1 + tree.root().descendants(); ++id) {
    const Node node = tree.at(id);
    if (node.is("exec_statement") || (node.is("block") && !node.first())) return node;
    // `print (a), b` and `print >>f, a` are expressions.
    if (node.is("print_statement") && node.first().text().find_first_of("([>+-*") != 0) return node;
    if (!node.is("block") && !node.is("module")) continue;
    if (const Node statement = misplaced_statement_in(node, text)) return statement;
  }
  return {};
}

}  // namespace blastwall::code::python

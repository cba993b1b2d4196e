#include "base/escaping.hpp"
#include "inspect/code/literals.hpp"
#include "inspect/code/operators.hpp"
#include "inspect/python/reader.hpp"

namespace blastwall::code::python {

Node Reader::head_of(Node node) const {
  switch (node.kind()) {
    case tag("call"):
      return node["function"];
    case tag("attribute"):
      return node["object"];
    case tag("subscript"):
      return node["value"];
    case tag("binary_operator"):
    case tag("boolean_operator"):
      return node["left"];
    default:
      return {};
  }
}

Value Reader::evaluate_link(Node node, const Value& head) {
  if (node.is("attribute")) return attribute(head, name_of(node["attribute"]));
  if (node.is("subscript")) return subscript(node, head);
  if (!node.is("call")) return operate(heap(), node["operator"].text(), head, evaluate(node["right"]));
  const Arguments arguments = arguments_of(node["arguments"]);
  at(node);
  return call(head, arguments);
}

Value Reader::evaluate_other(Node node) {
  switch (node.kind()) {
    case tag("identifier"):
      return variable(name_of(node));
    case tag("string"):
      return string(node);
    case tag("integer"):
      return integer_of(node.text());
    case tag("true"):
      return number(1);
    case tag("false"):
      return number(0);
    case tag("none"):
      return none();
    case tag("concatenated_string"): {
      Value whole = lasting_text("");
      for (const Node piece : node) whole = heap().concatenate(whole, evaluate(piece));
      return whole;
    }
    case tag("list"):
    case tag("tuple"):
    case tag("set"):
    case tag("pair"):
    case tag("expression_list"):
      return sequence(node);
    case tag("dictionary"):
      return dictionary(node);
    case tag("list_comprehension"):
    case tag("set_comprehension"):
    case tag("dictionary_comprehension"):
    case tag("generator_expression"):
      return comprehension(node);
    case tag("conditional_expression"):
      return conditional(node);
    case tag("comparison_operator"):
      return comparison(node);
    case tag("unary_operator"):
      return operate(heap(), node["operator"].text(), number(0), evaluate(node["argument"]));
    case tag("lambda"):
      return define_function(node, scopes().current());
    case tag("assignment"):
      return assignment(node);
    case tag("named_expression"): {
      const Value value = evaluate(node["value"]);
      scopes().declare_in_function(name_of(node["name"]), value);
      return value;
    }
    case tag("parenthesized_expression"):
    case tag("await"):
      return evaluate_children(node);
    default:
      statement(node);
      return unknown();
  }
}

Value Reader::subscript(Node node, const Value& container) {
  const Node index = node["subscript"];
  if (!index.is("slice") || index.next()) {
    Values keys;
    for (Node key = index; key; ++key) keys.push_back(evaluate(key));
    at(node);
    return item(container, keys.size() == 1 ? keys.front() : unknown());
  }
  // The tree has no colons: the text between the bounds tells which is which.
  std::array bounds{none(), none(), none()};
  std::size_t colons = 0;
  std::size_t end = 0;
  for (const Node bound : index) {
    const std::size_t start = bound.place().offset - index.place().offset;
    colons += static_cast<std::size_t>(std::ranges::count(index.text().substr(end, start - end), ':'));
    bounds[std::min<std::size_t>(colons, 2)] = evaluate(bound);
    end = start + bound.text().size();
  }
  return slice_of(heap(), container, bounds[0], bounds[1], bounds[2]);
}

Value Reader::string(Node node) {
  const std::string_view opening = node.first().text();
  const bool is_raw = opening.find_first_of("rR") != kNowhere;
  const bool is_formatted = opening.find_first_of("fFtT") != kNowhere;
  Value whole = lasting_text("");
  for (const Node piece : node) {
    if (piece.is("string_start") || piece.is("string_end")) {
      // In a raw string, the grammar counts backslashes before the closing quote as part of that quote.
      const std::size_t quote = piece.text().find_first_of("'\"");
      if (piece.is("string_end"))
        whole = heap().concatenate(whole, lasting_text(piece.text().substr(0, quote)));
    } else if (piece.is("string_content")) {
      std::string_view text = piece.text();
      if (is_formatted && text.find_first_of("{}") != kNowhere) {
        text = heap().keep(replace_all(replace_all(text, "{{", "{"), "}}", "}"));
      }
      whole =
          heap().concatenate(whole, is_raw ? lasting_text(text) : unescaped(heap(), text, Language::python));
    } else {
      whole = heap().concatenate(whole, interpolation(piece));
    }
  }
  return whole;
}

Value Reader::interpolation(Node node) {
  const Value value = evaluate(node["expression"]);
  if (const Node specifier = node["format_specifier"];
      specifier && !is_one_of(specifier.text(), {":s", ":d"})) {
    evaluate(specifier);
    return unknown(marks_of(value));
  }
  if (node["type_conversion"].text() != "!r" || !value.is(Kind::text)) return value;
  return heap().concatenate(heap().concatenate(lasting_text("'"), value), lasting_text("'"));
}

Value Reader::sequence(Node node) {
  const Value list = heap().list();
  for (const Node element : node) {
    if (element.is("list_splat")) {
      heap().extend(*list.cell, evaluate(element.first()));
    } else {
      heap().append(*list.cell, evaluate(element));
    }
  }
  return list;
}

Value Reader::dictionary(Node node) {
  const Value dict = heap().dict();
  for (const Node entry : node) {
    if (entry.is("pair")) {
      const Value key = evaluate(entry["key"]);
      set_item(dict, key, evaluate(entry["value"]));
    } else {
      heap().merge(*dict.cell, evaluate_children(entry));
    }
  }
  return dict;
}

Value Reader::comprehension(Node node) {
  const Value results = heap().list();
  scopes().in_block([&] { comprehend(node, node["body"].next(), unknown(), *results.cell); });
  return node.is("dictionary_comprehension") ? call_with(global_name("dict"), {results}) : results;
}

void Reader::comprehend(Node whole, Node clause, const Value& condition, Cell& results) {
  const Budget::Level level{heap().budget()};
  if (!clause) {
    heap().append(results, environment().filtered(evaluate_branch(whole["body"], condition), condition));
  } else if (clause.is("for_in_clause")) {
    const Values elements = elements_of(evaluate(clause["right"]));
    const Value rounds = repeat(whole, elements, [&](const Value& element) {
      bind(clause["left"], element);
      comprehend(whole, clause.next(), condition, results);
      return unknown();
    });
    if (rounds.cell->items.size() < elements.size()) heap().append(results, unknown());
  } else {
    comprehend(whole, clause.next(), evaluate_children(clause), results);
  }
}

Value Reader::conditional(Node node) {
  Values outcomes;
  for (; node.is("conditional_expression"); node = node.first().next().next()) {
    evaluate(node.first().next());
    outcomes.push_back(evaluate(node.first()));
  }
  outcomes.push_back(evaluate(node));
  return heap().any_of(outcomes);
}

Value Reader::comparison(Node node) {
  Values operands;
  for (const Node operand : node) {
    if (!operand.is_field("operators")) operands.push_back(evaluate(operand));
  }
  if (operands.size() != 2) return unknown();
  const Value outcome = environment().compare(operands[0], operands[1]);
  return is_one_of(node["operators"].text(), {"in", "=="}) ? outcome : unknown();
}

Arguments Reader::arguments_of(Node node) {
  if (node.is("generator_expression")) return {{evaluate(node)}};
  Arguments arguments;
  for (const Node argument : node) {
    if (argument.is("keyword_argument")) {
      arguments.keywords.emplace_back(name_of(argument["name"]), evaluate(argument["value"]));
    } else if (argument.is("list_splat")) {
      spread(evaluate(argument.first()), arguments);
    } else if (!argument.is("dictionary_splat")) {
      arguments.positional.push_back(evaluate(argument));
    } else if (const Value more = evaluate(argument.first()); more.is(Kind::dict)) {
      heap().budget().allocate(more.cell->keys.size() * sizeof(Value));
      for (std::size_t i = 0; i < more.cell->keys.size(); ++i) {
        arguments.keywords.emplace_back(more.cell->keys[i], more.cell->items[i]);
      }
    }
  }
  return arguments;
}

}  // namespace blastwall::code::python

#include "inspect/code/literals.hpp"
#include "inspect/code/operators.hpp"
#include "inspect/javascript/reader.hpp"

namespace blastwall::code::javascript {
namespace {

std::string_view without_quotes(std::string_view literal) {
  return literal.size() < 2 ? std::string_view{} : literal.substr(1, literal.size() - 2);
}

}  // namespace

Node Reader::head_of(Node node) const {
  switch (node.kind()) {
    case tag("call_expression"):
      return node["function"];
    case tag("new_expression"):
      return node["constructor"];
    case tag("member_expression"):
    case tag("subscript_expression"):
      return node["object"];
    case tag("binary_expression"):
      return node["left"];
    case tag("as_expression"):
    case tag("satisfies_expression"):
    case tag("instantiation_expression"):
    case tag("non_null_expression"):
      return node.first();
    default:
      return {};
  }
}

Value Reader::evaluate_link(Node node, const Value& head) {
  switch (node.kind()) {
    case tag("member_expression"):
      return attribute(head, name_of(node["property"]));
    case tag("binary_expression"):
      return binary(node, head);
    case tag("subscript_expression"): {
      const Value key = evaluate(node["index"]);
      at(node);
      return item(head, key);
    }
    case tag("call_expression"):
    case tag("new_expression"): {
      const Arguments arguments = arguments_of(node["arguments"]);
      at(node);
      return call(head, arguments);
    }
    default:
      return head;
  }
}

Value Reader::evaluate_other(Node node) {
  switch (node.kind()) {
    case tag("identifier"):
    case tag("shorthand_property_identifier"):
    case tag("this"):
      return variable(name_of(node));
    case tag("import"):
      return global_name("require");
    case tag("meta_property"):
      return global_name("import.meta");
    case tag("string"):
      return unescaped(heap(), without_quotes(node.text()), language());
    case tag("template_string"):
      return call(global_name("String.raw"), template_parts(node));
    case tag("number"):
      return integer_of(node.text());
    case tag("true"):
      return number(1);
    case tag("false"):
      return number(0);
    case tag("null"):
    case tag("undefined"):
      return none();
    case tag("regex"): {
      const bool is_global = node["flags"].text().find('g') != kNowhere;
      return {
          .kind = Kind::object, .number = is_global ? 1 : 0, .text = node["pattern"].text(), .type = "regex"};
    }
    case tag("array"):
      return array(node);
    case tag("object"):
      return object(node);
    case tag("class"):
      return class_of(node);
    case tag("arrow_function"):
    case tag("function_expression"):
    case tag("generator_function"):
      return define_function(node, scopes().current());
    case tag("assignment_expression"):
      return assignment(node);
    case tag("augmented_assignment_expression"): {
      const std::string_view symbol = node["operator"].text();
      const Value before = evaluate(node["left"]);
      const Value after =
          operate(heap(), symbol.substr(0, symbol.size() - 1), before, evaluate(node["right"]));
      bind(node["left"], after, Binding::assigned);
      return after;
    }
    case tag("update_expression"):
      bind(node["argument"], unknown(), Binding::assigned);
      return unknown();
    case tag("unary_expression"):
      return unary(node);
    case tag("ternary_expression"):
      return conditional(node);
    case tag("parenthesized_expression"):
    case tag("sequence_expression"):
    case tag("type_assertion"):
    case tag("await_expression"):
      return evaluate_children(node);
    default:
      statement(node);
      return unknown();
  }
}

Value Reader::binary(Node node, const Value& left) {
  const std::string_view symbol = node["operator"].text();
  const Node operand = node["right"];
  // `f instanceof Function` makes no function.
  if (symbol == "instanceof" && operand.is("identifier")) return unknown();
  if (is_one_of(symbol, {"&&", "||", "??"})) {
    return operate(heap(), symbol, left, evaluate_branch(operand, symbol == "&&" ? left : unknown()));
  }
  const Value right = evaluate(operand);
  if (symbol.starts_with("==") || symbol.starts_with("!=")) {
    const Value outcome = environment().compare(left, right);
    return symbol.starts_with('=') ? outcome : unknown();
  }
  return symbol == "%" || symbol == "/" ? unknown() : operate(heap(), symbol, left, right);
}

Value Reader::unary(Node node) {
  const std::string_view symbol = node["operator"].text();
  const Node operand = node["argument"];
  if (symbol == "delete") {
    bind(operand, unknown(), Binding::assigned);  // `delete process.env.TOKEN` reads nothing.
    return unknown();
  }
  const Value value = evaluate(operand);
  return symbol == "-" ? operate(heap(), symbol, number(0), value) : unknown();
}

Value Reader::conditional(Node node) {
  Values outcomes;
  for (; node.is("ternary_expression"); node = node["alternative"]) {
    evaluate(node["condition"]);
    outcomes.push_back(evaluate_branch(node["consequence"]));
  }
  outcomes.push_back(evaluate_branch(node));
  return heap().any_of(outcomes);
}

Value Reader::array(Node node) { return heap().list(arguments_of(node).positional); }

Value Reader::object(Node node) {
  const Value dict = heap().dict();
  for (const Node entry : node) {
    if (entry.is("pair")) {
      const Value key = key_of(entry["key"]);
      set_item(dict, key, evaluate(entry["value"]));
    } else if (entry.is("method_definition")) {
      set_item(dict, key_of(entry["name"]), define_function(entry, scopes().current(), &dict));
    } else if (entry.is("shorthand_property_identifier")) {
      set_item(dict, key_of(entry), evaluate(entry));
    } else {
      heap().merge(*dict.cell, evaluate_children(entry));
    }
  }
  return dict;
}

Value Reader::class_of(Node node) {
  const Node heritage = node.child_of_kind("class_heritage").first();
  const Value members = define_class(evaluate(heritage.is("extends_clause") ? heritage.first() : heritage));
  for (const Node part : node) {
    if (part.is("decorator")) evaluate(part);
  }
  scopes().in_block([&] {
    scopes().declare("this", members);
    for (const Node member : node["body"]) {
      evaluate(member["decorator"]);
      const Node name = member["name"] ? member["name"] : member["property"];
      if (member.is("method_definition")) {
        set_item(members, key_of(name), define_function(member, scopes().current(), &members));
      } else if (name) {
        set_item(members, key_of(name), evaluate(member["value"]));
      } else {
        evaluate(member);
      }
    }
  });
  return members;
}

Arguments Reader::template_parts(Node node) {
  const std::string_view text = node.text().substr(0, node.text().size() - 1);
  const Value pieces = heap().list();
  Arguments arguments{.positional = {pieces}, .is_template = true};
  std::size_t end = 1;
  const auto add_piece = [&](std::size_t start) {
    heap().append(*pieces.cell,
                  unescaped(heap(), text.substr(std::min(end, text.size()), start - end), language()));
  };
  for (const Node part : node) {
    if (!part.is("template_substitution")) continue;
    const std::size_t start = part.place().offset - node.place().offset;
    add_piece(start);
    end = start + part.text().size();
    arguments.positional.push_back(evaluate_children(part));
  }
  add_piece(text.size());
  return arguments;
}

Arguments Reader::arguments_of(Node node) {
  if (node.is("template_string")) return template_parts(node);
  Arguments arguments;
  for (const Node argument : node) {
    if (argument.is("spread_element")) {
      spread(evaluate(argument.first()), arguments);
    } else {
      arguments.positional.push_back(evaluate(argument));
    }
  }
  return arguments;
}

}  // namespace blastwall::code::javascript

// All that gives a name a value: imports, declarations, patterns and parameters.

#include "inspect/code/literals.hpp"
#include "inspect/code/operators.hpp"
#include "inspect/javascript/reader.hpp"

namespace blastwall::code::javascript {

/// A name may hold escapes: `\u0065val` is `eval`.
std::string_view Reader::name_of(Node identifier) {
  return unescaped(heap(), identifier.text(), language()).text;
}

Value Reader::key_of(Node property) {
  if (property.is("computed_property_name")) return evaluate(property.first());
  return property.is("string") || property.is("number") ? evaluate(property)
                                                        : lasting_text(name_of(property));
}

Value Reader::import_module(std::string_view name) {
  if (name.find(kUnknownPart) != kNowhere) {
    recorder().add(Unknowable{"a module that is named when the code runs"});
    return unknown();
  }
  for (const std::string_view prefix : {"node:", "npm:"}) {
    if (name.starts_with(prefix)) name.remove_prefix(prefix.size());
  }
  if (name.starts_with("data:")) {
    const std::size_t comma = std::min(name.find(','), name.size() - 1);
    const bool is_base64 = name.substr(0, comma).ends_with(";base64");
    recorder().run(language(),
                   heap().text(decoded(name.substr(comma + 1), is_base64 ? "base64" : "percent")));
    return unknown();
  }
  recorder().add(Imports{std::string{name}});
  if (name.starts_with('/') || name.starts_with("../")) recorder().touch(lasting_text(name), Access::read);
  if (name == "process") return global_name(name);
  const bool is_variant = has_entry("fs/promises stream/promises path/posix mysql2/promise", name);
  return module_name(is_variant ? name.substr(0, name.find('/')) : name);
}

void Reader::import_statement(Node node) {
  if (node.text().starts_with("import type ") || node.text().starts_with("export type ")) return;
  const Node required = node.child_of_kind("import_require_clause");
  const Value source = evaluate(required ? required["source"] : node["source"]);
  at(node);
  const Value module = source.is(Kind::text) ? import_module(source.text) : unknown();
  for (const Node clause : required ? required : node.child_of_kind("import_clause")) {
    if (clause.is("identifier")) bind(clause, module, Binding::in_block);
    if (clause.is("namespace_import")) bind(clause.first(), module, Binding::in_block);
    for (const Node specifier : clause.is("named_imports") ? clause : Node{}) {
      const Value imported = item(module, key_of(specifier["name"]));
      bind(specifier["alias"] ? specifier["alias"] : specifier["name"], imported, Binding::in_block);
    }
  }
}

void Reader::declaration(Node node) {
  const bool is_var = node.is("variable_declaration");
  for (const Node declarator : node) {
    const Node value = declarator["value"];
    // `var require;` leaves the name as it was.
    if (is_var && !value && scopes().is_global()) continue;
    bind(declarator["name"], evaluate(value), is_var ? Binding::in_function : Binding::in_block);
  }
}

void Reader::bind(Node target, const Value& value, Binding binding) {
  const Budget::Level level{heap().budget()};
  switch (target.kind()) {
    case tag("identifier"):
    case tag("type_identifier"):
    case tag("shorthand_property_identifier_pattern"):
      if (binding == Binding::assigned) scopes().assign(name_of(target), value);
      if (binding == Binding::in_block) scopes().declare(name_of(target), value);
      if (binding == Binding::in_function) scopes().declare_in_function(name_of(target), value);
      break;
    case tag("member_expression"):
      set_item(evaluate(target["object"]), key_of(target["property"]), value);
      break;
    case tag("subscript_expression"): {
      const Value container = evaluate(target["object"]);
      set_item(container, evaluate(target["index"]), value);
      break;
    }
    case tag("object_pattern"):
      bind_entries(target, value, binding);
      break;
    case tag("array_pattern"):
      bind_elements(target, value, binding);
      break;
    case tag("assignment_pattern"):
    case tag("object_assignment_pattern"):
    case tag("required_parameter"):
    case tag("optional_parameter"): {
      const bool is_parameter = static_cast<bool>(target["pattern"]);
      const Node otherwise = is_parameter ? target["value"] : target["right"];
      const Value given = otherwise ? operate(heap(), "??", value, evaluate(otherwise)) : value;
      bind(is_parameter ? target["pattern"] : target["left"], given, binding);
      // TypeScript's `constructor(private path: string)`.
      if (target.child_of_kind("accessibility_modifier"))
        set_item(variable("this"), key_of(target["pattern"]), given);
      break;
    }
    case tag("rest_pattern"):
    case tag("non_null_expression"):
    case tag("parenthesized_expression"):
      bind(target.first(), value, binding);
      break;
    default:
      evaluate(target);
  }
}

void Reader::bind_entries(Node pattern, const Value& value, Binding binding) {
  for (const Node entry : pattern) {
    if (entry.is("rest_pattern")) {
      bind(entry, value, binding);
      continue;
    }
    const Node shorthand = entry["left"] ? entry["left"] : entry;
    const Value key = key_of(entry["key"] ? entry["key"] : shorthand);
    at(entry);
    bind(entry["key"] ? entry["value"] : entry, item(value, key), binding);
  }
}

void Reader::bind_elements(Node pattern, const Value& list, Binding binding) {
  std::int64_t position = 0;
  std::size_t end = 0;
  for (const Node element : pattern) {
    // Commas are counted, as `[, second]` skips an element.
    const std::size_t start = element.place().offset - pattern.place().offset;
    position += std::ranges::count(pattern.text().substr(end, start - end), ',');
    end = start + element.text().size();
    const bool is_rest = element.is("rest_pattern") || element["pattern"].is("rest_pattern");
    bind(element,
         is_rest ? slice_of(heap(), list, number(position), none(), none()) : item(list, number(position)),
         binding);
  }
}

Value Reader::assignment(Node node) {
  // Compilers write `exports.a = exports.b = ... = void 0` for hundreds of names.
  std::vector<Node> targets;
  for (; node.is("assignment_expression"); node = node["right"]) targets.push_back(node["left"]);
  const Value value = evaluate(node);
  for (const Node target : targets) bind(target, value, Binding::assigned);
  return value;
}

void Reader::enter_function(Node definition, const Value* self, const Arguments& arguments) {
  if (self != nullptr) scopes().declare("this", *self);
  const Value given = heap().list(arguments.positional);
  if (const Node only = definition["parameter"]) bind(only, item(given, number(0)), Binding::in_block);
  bind_elements(definition["parameters"], given, Binding::in_block);
  const Node body = definition["body"];
  if (body.is("statement_block")) {
    statements(body);
  } else {
    give_back(evaluate(body));
  }
}

}  // namespace blastwall::code::javascript

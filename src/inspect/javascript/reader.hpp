#pragma once

#include "inspect/code/evaluator.hpp"

namespace blastwall::code::javascript {

[[nodiscard]] const Library& library();

class Reader final : public Evaluator {
 public:
  Reader(const Tree& tree, const Surroundings& surroundings, Budget& budget, Effects& effects)
      : Evaluator{tree, javascript::library(), surroundings, budget, effects} {}

  // bindings.cpp
  Value import_module(std::string_view name) override;

 private:
  enum class Binding { assigned, in_block, in_function };

  // bindings.cpp
  void enter_function(Node definition, const Value* self, const Arguments& arguments) override;
  std::string_view name_of(Node identifier);
  Value key_of(Node property);
  void import_statement(Node node);
  void declaration(Node node);
  void bind(Node target, const Value& value, Binding binding);
  void bind_entries(Node pattern, const Value& value, Binding binding);
  void bind_elements(Node pattern, const Value& list, Binding binding);
  Value assignment(Node node);

  // expressions.cpp
  Node head_of(Node node) const override;
  Value evaluate_link(Node node, const Value& head) override;
  Value evaluate_other(Node node) override;
  Value binary(Node node, const Value& left);
  Value unary(Node node);
  Value conditional(Node node);
  Value array(Node node);
  Value object(Node node);
  Value class_of(Node node);
  Arguments template_parts(Node node);
  Arguments arguments_of(Node node);

  // statements.cpp
  void statement(Node node);
  void statements(Node block);
  void if_statement(Node node);
  void for_statement(Node node);
  void for_in_statement(Node node);
};

}  // namespace blastwall::code::javascript

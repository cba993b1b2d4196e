#pragma once

#include "inspect/code/evaluator.hpp"

namespace blastwall::code::python {

[[nodiscard]] const Library& library();

class Reader final : public Evaluator {
 public:
  Reader(const Tree& tree, const Surroundings& surroundings, Budget& budget, Effects& effects)
      : Evaluator{tree, python::library(), surroundings, budget, effects} {}

  // imports.cpp
  Value global(std::string_view name) override;
  Value import_module(std::string_view name) override;

 private:
  // imports.cpp
  std::string_view name_of(Node identifier);
  std::string_view dotted_name_of(Node node);
  void import_modules(Node statement);
  void import_names(Node statement);

  // expressions.cpp
  Node head_of(Node node) const override;
  Value evaluate_link(Node node, const Value& head) override;
  Value evaluate_other(Node node) override;
  Value subscript(Node node, const Value& container);
  Value string(Node node);
  Value interpolation(Node node);
  Value sequence(Node node);
  Value dictionary(Node node);
  Value comprehension(Node node);
  void comprehend(Node whole, Node clause, const Value& condition, Cell& results);
  Value conditional(Node node);
  Value comparison(Node node);
  Arguments arguments_of(Node node);

  // statements.cpp
  void enter_function(Node definition, const Value* self, const Arguments& arguments) override;
  void statement(Node node);
  void bind(Node target, const Value& value);
  void bind_name(std::string_view name, const Value& value);
  Value assignment(Node node);
  void augmented_assignment(Node node);
  void if_statement(Node node);
  void for_statement(Node node);
  void delete_statement(Node node);
  void function_definition(Node node, bool is_static);
  void class_definition(Node node);

  std::vector<std::string_view> starred_modules_;
  Value class_;                  ///< The class whose body is being read.
  Cell* class_scope_ = nullptr;  ///< The scope of that body, which its methods don't see.
};

}  // namespace blastwall::code::python

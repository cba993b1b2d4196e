// Operators, from the weakest to the strongest.

#include "inspect/python/quick/parser.hpp"

namespace blastwall::code::python::quick {
namespace {

constexpr int kPower = 6;

/// 0 for what is no operator between two values.
int strength_of(Symbol between) {
  switch (between) {
    case symbol("|"):
      return 1;
    case symbol("&"):
      return 2;
    case symbol("<<"):
    case symbol(">>"):
      return 3;
    case symbol("+"):
    case symbol("-"):
      return 4;
    case symbol("*"):
    case symbol("/"):
    case symbol("//"):
    case symbol("%"):
    case symbol("@"):
      return 5;
    case symbol("**"):
      return kPower;
    default:
      return 0;
  }
}

}  // namespace

void Parser::expression() {
  const Nesting nesting{depth_};
  if (sees("lambda")) return lambda();
  const Mark start = mark();
  disjunction();
  if (!takes("if")) return;
  disjunction();
  expect("else");
  expression();
  finish("conditional_expression", start);
}

void Parser::named_expression() {
  const Mark start = mark();
  expression();
  if (!sees(":=")) return;
  require(last_is("identifier"));
  label("name");
  lexer_.advance();
  disjunction();
  label("value");
  finish("named_expression", start);
}

void Parser::expressions() {
  const Mark start = mark();
  expression();
  if (!sees(",")) return;
  while (takes(",") && !is_at_end_of_statement() && !sees("=") && !sees(":") && !sees(")")) expression();
  finish("expression_list", start);
}

void Parser::yield() {
  const Mark start = mark();
  lexer_.advance();
  if (takes("from")) {
    expression();
  } else if (!is_at_end_of_statement()) {
    expressions();
  }
  finish("yield", start);
}

void Parser::lambda() {
  const Mark start = mark();
  lexer_.advance();
  if (const Mark list = mark(); !sees(":")) {
    parameters(false);
    require(entries_.size() > list.entry);
    finish("lambda_parameters", list);
    label("parameters");
  }
  expect(":");
  expression();
  label("body");
  finish("lambda", start);
}

void Parser::disjunction() {
  const Mark start = mark();
  for (conjunction(); sees("or"); finish("boolean_operator", start)) {
    label("left");
    operator_token();
    conjunction();
    label("right");
  }
}

void Parser::conjunction() {
  const Mark start = mark();
  for (negation(); sees("and"); finish("boolean_operator", start)) {
    label("left");
    operator_token();
    negation();
    label("right");
  }
}

void Parser::negation() {
  if (!sees("not")) return comparison();
  const Nesting nesting{depth_};
  const Mark start = mark();
  lexer_.advance();
  negation();
  label("argument");
  finish("not_operator", start);
}

void Parser::comparison() {
  const Mark start = mark();
  binary(0);
  const std::size_t alone = entries_.size();
  for (;; binary(0)) {
    const Mark words = mark();
    if (takes("not")) {
      expect("in");
      finish("not in", words);
    } else if (takes("is")) {
      finish(takes("not") ? Tag{"is not"} : Tag{"is"}, words);
    } else if (sees("==") || sees("in") || sees("!=") || sees("<") || sees(">") || sees("<=") || sees(">=")) {
      operator_token();
    } else {
      break;
    }
    label("operators");
  }
  if (entries_.size() > alone) finish("comparison_operator", start);
}

/// Takes the operators that are stronger than `weakest`.
void Parser::binary(int weakest) {
  const Nesting nesting{depth_};
  const Mark start = mark();
  unary();
  for (int strength = strength_of(ahead()); strength > weakest; strength = strength_of(ahead())) {
    label("left");
    operator_token();
    binary(strength == kPower ? kPower - 1 : strength);
    label("right");
    finish("binary_operator", start);
  }
}

void Parser::unary() {
  const Mark start = mark();
  if (takes("await")) {
    primary();
    require(!sees("**"));
    finish("await", start);
  } else if (sees("-") || sees("+") || sees("~")) {
    operator_token();
    binary(kPower - 1);
    label("argument");
    finish("unary_operator", start);
  } else {
    primary();
  }
}

void Parser::primary() {
  const Mark start = mark();
  atom();
  while (true) {
    if (takes(".")) {
      label("object");
      identifier();
      label("attribute");
      finish("attribute", start);
    } else if (sees("(")) {
      label("function");
      arguments();
      label("arguments");
      finish("call", start);
    } else if (takes("[")) {
      label("value");
      subscript();
      while (takes(",") && !sees("]")) subscript();
      expect("]");
      finish("subscript", start);
    } else {
      return;
    }
  }
}

void Parser::atom() {
  switch (ahead()) {
    case kName:
      return leaf("identifier");
    case kStringStart:
      return strings();
    case kInteger:
      return leaf("integer");
    case kFloat:
      return leaf("float");
    case symbol("True"):
      return leaf("true");
    case symbol("False"):
      return leaf("false");
    case symbol("None"):
      return leaf("none");
    case symbol("..."):
      return leaf("ellipsis");
    case symbol("("):
      return parentheses();
    case symbol("["):
      return list();
    case symbol("{"):
      return braces();
    default:
      throw Unusual{};
  }
}

/// What stands between `for` and `in`, and the latter.
void Parser::targets() {
  const Mark start = mark();
  primary();
  if (sees(",")) {
    while (takes(",") && !sees("in")) primary();
    finish("expression_list", start);
  }
  make_target(entries_.size() - 1);
  label("left");
  expect("in");
}

void Parser::make_target(std::size_t entry) {
  std::uint32_t& kind = entries_[entry].kind;
  switch (kind) {
    case tag("identifier"):
    case tag("attribute"):
    case tag("subscript"):
      return;
    case tag("expression_list"):
      kind = tag("pattern_list");
      break;
    case tag("tuple"):
      kind = tag("tuple_pattern");
      break;
    case tag("list"):
      kind = tag("list_pattern");
      break;
    default:
      throw Unusual{};
  }
  const std::size_t first = entry - entries_[entry].descendants;
  for (std::size_t after = entry; after > first; after -= entries_[after - 1].descendants + 1)
    make_target(after - 1);
}

}  // namespace blastwall::code::python::quick

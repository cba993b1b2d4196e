// Statements that have a block.

#include "inspect/python/quick/parser.hpp"

namespace blastwall::code::python::quick {

void Parser::suite() {
  const std::uint32_t outer = lexer_.indentation();
  expect(":");
  const bool is_indented = ahead() == kNewline;
  if (is_indented) lexer_.advance();
  const Mark start = mark();
  if (is_indented) {
    require(lexer_.indentation() > outer);
    statements(lexer_.indentation());
  } else {
    simple_statements();
  }
  finish("block", start);
}

bool Parser::continues_with(Spelt keyword, std::uint32_t indentation) {
  return lexer_.indentation() == indentation && takes(keyword);
}

bool Parser::else_clause(std::uint32_t indentation) {
  const Mark start = mark();
  if (!continues_with("else", indentation)) return false;
  suite();
  label("body");
  finish("else_clause", start);
  return true;
}

void Parser::if_statement() {
  const Mark start = mark();
  const std::uint32_t indentation = lexer_.indentation();
  const auto branch = [this] {
    named_expression();
    label("condition");
    suite();
    label("consequence");
  };
  lexer_.advance();
  branch();
  for (Mark clause = mark(); continues_with("elif", indentation); clause = mark()) {
    branch();
    finish("elif_clause", clause);
    label("alternative");
  }
  if (else_clause(indentation)) label("alternative");
  finish("if_statement", start);
}

void Parser::loop(Mark start) {
  const std::uint32_t indentation = lexer_.indentation();
  const bool is_for = sees("for");
  lexer_.advance();
  if (is_for) {
    targets();
    expressions();
    label("right");
  } else {
    named_expression();
    label("condition");
  }
  suite();
  label("body");
  if (else_clause(indentation)) label("alternative");
  finish(is_for ? Tag{"for_statement"} : Tag{"while_statement"}, start);
}

void Parser::try_statement() {
  const Mark start = mark();
  const std::uint32_t indentation = lexer_.indentation();
  lexer_.advance();
  suite();
  label("body");
  for (Mark clause = mark(); continues_with("except", indentation); clause = mark()) {
    if (!sees(":")) aliased_expression();
    suite();
    finish("except_clause", clause);
  }
  else_clause(indentation);
  if (const Mark clause = mark(); continues_with("finally", indentation)) {
    suite();
    finish("finally_clause", clause);
  }
  finish("try_statement", start);
}

void Parser::with_statement(Mark start) {
  lexer_.advance();
  require(!sees("("));
  const Mark clause = mark();
  do {
    const Mark item = mark();
    aliased_expression();
    finish("with_item", item);
  } while (takes(","));
  finish("with_clause", clause);
  suite();
  label("body");
  finish("with_statement", start);
}

void Parser::aliased_expression() {
  const Mark start = mark();
  binary(0);
  if (takes("as")) {
    const Mark target = mark();
    primary();
    finish("as_pattern_target", target);
    label("alias");
    finish("as_pattern", start);
  }
  label("value");
}

void Parser::definition() {
  const Mark whole = mark();
  const std::uint32_t indentation = lexer_.indentation();
  for (Mark decorator = whole; takes("@"); decorator = mark()) {
    primary();
    finish("decorator", decorator);
    require(ahead() == kNewline);
    lexer_.advance();
    require(lexer_.indentation() == indentation);
  }
  const Mark start = mark();
  const bool is_class = takes("class");
  if (!is_class) {
    takes("async");
    expect("def");
  }
  identifier();
  label("name");
  if (const Mark list = mark(); !is_class) {
    expect("(");
    parameters(true);
    expect(")");
    finish("parameters", list);
    label("parameters");
    if (takes("->")) {
      type();
      label("return_type");
    }
  } else if (sees("(")) {
    arguments();
    require(last_is("argument_list"));
    label("superclasses");
  }
  suite();
  label("body");
  finish(is_class ? Tag{"class_definition"} : Tag{"function_definition"}, start);
  if (start.entry == whole.entry) return;
  label("definition");
  finish("decorated_definition", whole);
}

void Parser::parameters(bool are_typed) {
  while (!sees(")") && !sees(":")) {
    parameter(are_typed);
    if (!takes(",")) return;
  }
}

void Parser::parameter(bool is_typed) {
  const Mark start = mark();
  if (sees("/")) return leaf("positional_separator");
  const bool is_list = takes("*");
  if (is_list && sees(",")) return finish("keyword_separator", start);
  const bool is_splat = is_list || takes("**");
  identifier();
  if (is_splat) finish(is_list ? Tag{"list_splat_pattern"} : Tag{"dictionary_splat_pattern"}, start);
  const bool has_type = is_typed && takes(":");
  if (has_type) {
    type();
    label("type");
  }
  if (!is_splat && takes("=")) {
    entries_[start.entry].field = tag("name");
    expression();
    label("value");
    finish(has_type ? Tag{"typed_default_parameter"} : Tag{"default_parameter"}, start);
  } else if (has_type) {
    finish("typed_parameter", start);
  }
}

/// The grammar reads `name[...]` at the start of a type as no expression, and then `|` as no operator.
void Parser::type() {
  const Nesting nesting{depth_};
  const Mark start = mark();
  if (ahead() != kName || lexer_.at(lexer_.token().end) != '[') {
    binary(0);
    require(entries_[start.entry].field != tag("value"));
    return finish("type", start);
  }
  identifier();
  const Mark brackets = mark();
  expect("[");
  type();
  while (takes(",") && !sees("]")) type();
  expect("]");
  finish("type_parameter", brackets);
  finish("generic_type", start);
  finish("type", start);
  if (!takes("|")) return;
  const Mark other = mark();
  require(sees("None"));
  leaf("none");
  finish("type", other);
  finish("union_type", start);
  finish("type", start);
}

}  // namespace blastwall::code::python::quick

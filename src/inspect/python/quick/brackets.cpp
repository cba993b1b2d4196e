// Collections, comprehensions, arguments and subscripts.

#include "inspect/python/quick/parser.hpp"

namespace blastwall::code::python::quick {

void Parser::element() {
  const Mark start = mark();
  if (!takes("*")) return named_expression();
  // Outside a call, the grammar binds the star before what follows a name.
  ahead() == kName ? identifier() : primary();
  finish("list_splat", start);
}

void Parser::more_elements(Spelt closing) {
  while (takes(",") && !sees(closing)) element();
  expect(closing);
}

/// If there are any, what was just read is their body.
bool Parser::comprehension_clauses() {
  if (!sees("for") && !sees("async")) return false;
  require(!last_is("list_splat") && !last_is("dictionary_splat"));
  label("body");
  while (sees("for") || sees("async") || sees("if")) {
    const Mark start = mark();
    if (takes("if")) {
      disjunction();
      finish("if_clause", start);
      continue;
    }
    takes("async");
    expect("for");
    targets();
    disjunction();
    label("right");
    finish("for_in_clause", start);
  }
  require(!sees(","));
  return true;
}

void Parser::parentheses() {
  const Mark start = mark();
  lexer_.advance();
  if (takes(")")) return finish("tuple", start);
  element();
  const bool is_generator = comprehension_clauses();
  const bool is_tuple = sees(",");
  require(is_tuple || !last_is("list_splat"));
  more_elements(")");
  if (is_generator) return finish("generator_expression", start);
  finish(is_tuple ? Tag{"tuple"} : Tag{"parenthesized_expression"}, start);
}

void Parser::list() {
  const Mark start = mark();
  lexer_.advance();
  if (takes("]")) return finish("list", start);
  element();
  const bool is_comprehension = comprehension_clauses();
  more_elements("]");
  finish(is_comprehension ? Tag{"list_comprehension"} : Tag{"list"}, start);
}

/// Or an element of a set.
void Parser::dictionary_entry() {
  const Mark start = mark();
  if (takes("**")) {
    binary(0);
    return finish("dictionary_splat", start);
  }
  expression();
  if (!takes(":")) return;
  label("key");
  expression();
  label("value");
  finish("pair", start);
}

void Parser::braces() {
  const Mark start = mark();
  lexer_.advance();
  if (takes("}")) return finish("dictionary", start);
  const auto is_keyed = [this] { return last_is("pair") || last_is("dictionary_splat"); };
  dictionary_entry();
  const bool is_dictionary = is_keyed();
  const bool is_comprehension = comprehension_clauses();
  while (takes(",") && !sees("}")) {
    dictionary_entry();
    require(is_keyed() == is_dictionary);
  }
  expect("}");
  if (is_comprehension)
    return finish(is_dictionary ? Tag{"dictionary_comprehension"} : Tag{"set_comprehension"}, start);
  finish(is_dictionary ? Tag{"dictionary"} : Tag{"set"}, start);
}

void Parser::arguments() {
  const Mark start = mark();
  lexer_.advance();
  if (takes(")")) return finish("argument_list", start);
  argument();
  const bool is_generator = !last_is("keyword_argument") && comprehension_clauses();
  while (takes(",") && !sees(")")) argument();
  expect(")");
  finish(is_generator ? Tag{"generator_expression"} : Tag{"argument_list"}, start);
}

void Parser::argument() {
  const Mark start = mark();
  if (const bool is_list = takes("*"); is_list || takes("**")) {
    primary();
    return finish(is_list ? Tag{"list_splat"} : Tag{"dictionary_splat"}, start);
  }
  named_expression();
  if (!takes("=")) return;
  require(last_is("identifier"));
  label("name");
  expression();
  label("value");
  finish("keyword_argument", start);
}

void Parser::subscript() {
  const Mark start = mark();
  const auto bound = [this] {
    if (!sees(":") && !sees(",") && !sees("]")) expression();
  };
  if (!sees(":")) expression();
  if (takes(":")) {
    bound();
    if (takes(":")) bound();
    finish("slice", start);
  }
  label("subscript");
}

}  // namespace blastwall::code::python::quick

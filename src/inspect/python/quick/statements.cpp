// Lines, and the statements that fit in one.

#include "inspect/python/quick/parser.hpp"
#include "inspect/python/quick/quick.hpp"

namespace blastwall::code::python {
namespace quick {
namespace {

bool is_augmenting(std::string_view text) {
  return text.size() > 1 && text.back() == '=' && !is_one_of(text, {"==", "!=", "<=", ">=", ":="});
}

}  // namespace

std::vector<Tree::Entry> Parser::module() && {
  entries_.reserve(std::min<std::size_t>(text_.size() / 4, 4096));
  statements(0);
  add(tag("module"), {0, 0}, static_cast<std::uint32_t>(text_.size()));
  return std::move(entries_);
}

void Parser::statements(std::uint32_t indentation) {
  const Nesting nesting{depth_};
  while (ahead() != kEnd && lexer_.indentation() >= indentation) {
    require(lexer_.indentation() == indentation);
    statement();
  }
}

void Parser::statement() {
  const Mark start = mark();
  const bool is_async = sees("async");
  if (is_async && text_.substr(lexer_.token().end).starts_with(" def")) return definition();
  if (is_async) lexer_.advance();
  if (sees("for")) return loop(start);
  if (sees("with")) return with_statement(start);
  require(!is_async);
  if (sees("while")) return loop(start);
  if (sees("if")) return if_statement();
  if (sees("try")) return try_statement();
  if (sees("def") || sees("class") || sees("@")) return definition();
  simple_statements();
}

void Parser::simple_statements() {
  simple_statement();
  while (takes(";") && ahead() != kNewline) simple_statement();
  require(ahead() == kNewline);
  lexer_.advance();
}

void Parser::simple_statement() {
  const Mark start = mark();
  if (sees("pass")) return leaf("pass_statement");
  if (sees("break")) return leaf("break_statement");
  if (sees("continue")) return leaf("continue_statement");
  if (sees("from")) return import_from();
  if (takes("import")) {
    import_names();
    finish("import_statement", start);
  } else if (takes("return")) {
    if (!is_at_end_of_statement()) expressions();
    finish("return_statement", start);
  } else if (takes("del")) {
    expressions();
    finish("delete_statement", start);
  } else if (takes("assert")) {
    expression();
    if (takes(",")) expression();
    finish("assert_statement", start);
  } else if (takes("raise")) {
    if (!is_at_end_of_statement()) expression();
    if (takes("from")) {
      expression();
      label("cause");
    }
    finish("raise_statement", start);
  } else if (const bool is_global = takes("global"); is_global || takes("nonlocal")) {
    identifier();
    while (takes(",")) identifier();
    finish(is_global ? Tag{"global_statement"} : Tag{"nonlocal_statement"}, start);
  } else {
    expression_statement();
  }
}

void Parser::expression_statement() {
  const Mark start = mark();
  // These names also start statements, of Python 2 or since 3.10.
  const std::string_view first = text_ahead();
  const std::string_view rest = text_.substr(lexer_.token().end);
  if (first == "print" || first == "exec") require(rest.starts_with('('));
  if (first == "type" || first == "match") require(rest.starts_with('.') || rest.starts_with(" = "));
  if (sees("yield")) {
    yield();
  } else {
    expressions();
    assignment(start);
    require(!last_is("expression_list"));
  }
  finish("expression_statement", start);
}

/// Makes what was just read the left side of an assignment, if one follows.
void Parser::assignment(Mark start) {
  const bool is_augmented = is_augmenting(text_ahead());
  if (!is_augmented && !sees("=") && !sees(":")) return;
  const Nesting nesting{depth_};
  make_target(entries_.size() - 1);
  label("left");
  if (takes(":")) {
    type();
    label("type");
    if (!sees("=")) return finish("assignment", start);
  }
  is_augmented ? operator_token() : lexer_.advance();
  const Mark right = mark();
  sees("yield") ? yield() : expressions();
  if (sees("=")) assignment(right);
  label("right");
  finish(is_augmented ? Tag{"augmented_assignment"} : Tag{"assignment"}, start);
}

void Parser::dotted_name() {
  const Mark start = mark();
  identifier();
  while (takes(".")) identifier();
  finish("dotted_name", start);
}

void Parser::import_names() {
  do {
    const Mark start = mark();
    dotted_name();
    label("name");
    if (!takes("as")) continue;
    identifier();
    label("alias");
    finish("aliased_import", start);
    label("name");
  } while (takes(",") && !sees(")"));
}

void Parser::import_from() {
  const Mark start = mark();
  lexer_.advance();
  const bool is_future = text_ahead() == "__future__";
  if (is_future) {
    lexer_.advance();
  } else if (const Mark dots = mark(); sees(".") || sees("...")) {
    while (sees(".") || sees("...")) lexer_.advance();
    finish("import_prefix", dots);
    if (!sees("import")) dotted_name();
    finish("relative_import", dots);
    label("module_name");
  } else {
    dotted_name();
    label("module_name");
  }
  expect("import");
  if (sees("*") && !is_future) {
    leaf("wildcard_import");
  } else {
    const bool is_enclosed = takes("(");
    import_names();
    if (is_enclosed) expect(")");
  }
  finish(is_future ? Tag{"future_import_statement"} : Tag{"import_from_statement"}, start);
}

}  // namespace quick

std::optional<Tree> parse_quickly(std::string_view code, std::string_view readable, Budget& budget) {
  if (readable.find('\r') != std::string_view::npos || readable.find('\0') != std::string_view::npos)
    return std::nullopt;
  try {
    return Tree{code, quick::Parser{readable, budget}.module()};
  } catch (const quick::Unusual&) {
    return std::nullopt;
  }
}

}  // namespace blastwall::code::python

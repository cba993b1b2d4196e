#pragma once

#include "inspect/code/tree.hpp"
#include "inspect/python/quick/lexer.hpp"

namespace blastwall::code::python::quick {

/// Lists nodes with children before their parents, so a node is made once its last token has been read.
/// Kinds and fields are named as in tree-sitter-python. Where that departs from Python, this gives up.
class Parser {
 public:
  Parser(std::string_view text, Budget& budget) : text_{text}, budget_{budget}, lexer_{text} {}

  /// Throws Unusual and LimitPassed.
  std::vector<Tree::Entry> module() &&;

 private:
  /// Where a node begins.
  struct Mark {
    std::size_t entry;
    std::uint32_t offset;
  };

  class Nesting {
   public:
    explicit Nesting(int& depth) : depth_{depth} { require(++depth_ < kDeepest); }
    Nesting(const Nesting&) = delete;
    Nesting& operator=(const Nesting&) = delete;
    ~Nesting() { --depth_; }

   private:
    static constexpr int kDeepest = 100;
    int& depth_;
  };

  Symbol ahead() const { return lexer_.token().symbol; }
  bool sees(Spelt spelt) const { return ahead() == spelt.value; }
  bool takes(Spelt spelt) {
    if (!sees(spelt)) return false;
    lexer_.advance();
    return true;
  }
  void expect(Spelt spelt) { require(takes(spelt)); }
  std::string_view text_ahead() const {
    return text_.substr(lexer_.token().begin, lexer_.token().end - lexer_.token().begin);
  }

  Mark mark() const { return {entries_.size(), lexer_.token().begin}; }
  void add(std::uint32_t kind, Mark start, std::uint32_t end) {
    budget_.allocate(2 * sizeof(Tree::Entry));
    entries_.push_back({kind, 0, start.offset, end - start.offset,
                        static_cast<std::uint32_t>(entries_.size() - start.entry)});
  }
  void finish(Tag kind, Mark start) { add(kind.value, start, lexer_.previous_end()); }
  /// Makes the node that was finished last a field of its parent.
  void label(Tag field) { entries_.back().field = field.value; }
  bool last_is(Tag kind) const { return entries_.back().kind == kind.value; }
  void leaf(Tag kind) {
    add(kind.value, mark(), lexer_.token().end);
    lexer_.advance();
  }
  void operator_token(Tag field = "operator") {
    add(tag(text_ahead()), mark(), lexer_.token().end);
    label(field);
    lexer_.advance();
  }
  void identifier() {
    require(ahead() == kName);
    leaf("identifier");
  }

  // statements.cpp
  void statements(std::uint32_t indentation);
  void statement();
  void simple_statements();
  void simple_statement();
  void expression_statement();
  void assignment(Mark start);
  void import_names();
  void import_from();
  void dotted_name();
  bool is_at_end_of_statement() const { return ahead() == kNewline || sees(";"); }

  // compounds.cpp
  void suite();
  bool continues_with(Spelt keyword, std::uint32_t indentation);
  bool else_clause(std::uint32_t indentation);
  void if_statement();
  void loop(Mark start);
  void try_statement();
  void with_statement(Mark start);
  void aliased_expression();
  void definition();
  void parameters(bool are_typed);
  void parameter(bool is_typed);
  void type();

  // expressions.cpp
  void expression();
  void named_expression();
  void expressions();
  void yield();
  void lambda();
  void disjunction();
  void conjunction();
  void negation();
  void comparison();
  void binary(int weakest);
  void unary();
  void primary();
  void atom();
  void targets();
  void make_target(std::size_t entry);

  // brackets.cpp
  void parentheses();
  void list();
  void braces();
  void element();
  void more_elements(Spelt closing);
  void dictionary_entry();
  bool comprehension_clauses();
  void arguments();
  void argument();
  void subscript();

  // strings.cpp
  struct Quoting;
  void strings();
  void string();
  std::uint32_t end_of_content(std::uint32_t offset, const Quoting& quoting) const;
  std::uint32_t interpolation(std::uint32_t offset, Tag kind, const Quoting& quoting);

  std::string_view text_;
  Budget& budget_;
  Lexer lexer_;
  std::vector<Tree::Entry> entries_;
  int depth_ = 0;
};

}  // namespace blastwall::code::python::quick

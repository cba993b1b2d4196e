// Words: quoting, parameters and substitutions.

#include <array>
#include <utility>

#include "base/escaping.hpp"
#include "inspect/shell/escapes.hpp"
#include "inspect/shell/syntax/parser.hpp"

namespace blastwall::shell {
namespace {

// An operation comes before those that it starts with.
constexpr auto kOperations =
    std::to_array<std::string_view>({":-", ":=", ":?", ":+", "-",  "=", "?",  "+", "##", "#", "%%", "%",
                                     "//", "/#", "/%", "/",  "^^", "^", ",,", ",", ":",  "@", "*",  ""});

bool is_special(char c) { return c == '\\' || c == '\'' || c == '"' || c == '$' || c == '`'; }

}  // namespace

void Parser::add(Parts& parts, const Part& part) { budget_.room_in(parts).push_back(part); }

void Parser::add_text(Parts& parts, std::string_view text, bool quoted) {
  if (!parts.empty()) {
    Part& last = parts.back();
    if (last.kind == Part::Kind::text && last.quoted == quoted && last.text.end() == text.begin()) {
      last.text = {last.text.begin(), text.end()};
      return;
    }
  }
  add(parts, {Part::Kind::text, quoted, text});
}

Expansion& Parser::add_expansion(Parts& parts, Part::Kind kind, bool quoted, std::string_view name) {
  budget_.allocate(sizeof(Expansion));
  Expansion& expansion = arena_.expansions.emplace_front();
  add(parts, {kind, quoted, name, &expansion});
  return expansion;
}

Parts Parser::parse_word() {
  if (ends_word(at_)) reject_token();
  Parts parts;
  read_word(parts);
  return parts;
}

void Parser::read_word(Parts& parts) {
  while (!ends_word(at_)) {
    if (peek(1) == '(' && has("<>", peek())) {
      ++at_;
      read_substitution(parts, Part::Kind::process, true);
    } else if (peek(1) == '(' && has("?*+@!", peek())) {
      at_ += 2;
      read_opaque(parts, {")", '('});
    } else if (!read_special(parts, {})) {
      const std::size_t start = at_++;
      while (!ends_word(at_) && !is_special(peek()) && peek(1) != '(') ++at_;
      add_text(parts, since(start), false);
    }
  }
}

/// After `=~`, parentheses and bars belong to the word.
void Parser::read_regex(Parts& parts) {
  if (ends_word(at_) && !has("(|", peek())) reject_token();
  for (read_word(parts); has("(|", peek()); read_word(parts)) {
    if (source_[at_++] == '(') read_opaque(parts, {")", '('});
  }
}

/// Reads up to a closer, and leaves it.
void Parser::read_enclosed(Parts& parts, const Enclosure& enclosure) {
  const std::size_t opened_at = at_;
  int depth = 0;
  while (!at_end()) {
    const char c = peek();
    if (depth == 0 && has(enclosure.closers, c)) return;
    if (read_special(parts, enclosure)) continue;
    if (enclosure.opener != 0 && c == enclosure.opener) ++depth;
    if (depth > 0 && c == enclosure.closers[0]) --depth;
    const std::size_t start = at_++;
    while (!at_end() && !is_special(peek()) && peek() != enclosure.opener && !has(enclosure.closers, peek()))
      ++at_;
    add_text(parts, since(start), enclosure.quoted);
  }
  if (enclosure.closers.empty()) return;
  at_ = opened_at - 1;
  reject(concat("no closing `", enclosure.closers.substr(0, 1), "`"));
}

/// Bash parses such text only when it expands it, and what precedes a mistake has run by then.
void Parser::read_expanding_text(std::string_view text, Parts& parts) {
  try {
    Parser{text, arena_, budget_}.read_enclosed(parts, {.quoted = true, .has_quotes = false});
  } catch (const SyntaxError&) {
    add(parts, {Part::Kind::unreadable, true});
  }
}

bool Parser::read_special(Parts& parts, const Enclosure& enclosure) {
  const char c = peek();
  if (c == '\\') {
    read_backslash(parts, enclosure);
  } else if (c == '$') {
    read_dollar(parts, enclosure);
  } else if (c == '`') {
    read_backticks(parts, enclosure);
  } else if (c == '"' && enclosure.has_quotes) {
    read_double_quotes(parts);
  } else if (c == '\'' && enclosure.has_quotes && enclosure.quoted) {
    // In "${x:-'$y'}" they pair up, but stay in the text and protect nothing.
    const std::size_t start = at_;
    read_single_quotes(false);
    read_expanding_text(since(start), parts);
  } else if (c == '\'' && enclosure.has_quotes) {
    add_text(parts, read_single_quotes(false), true);
  } else {
    return false;
  }
  return true;
}

void Parser::read_backslash(Parts& parts, const Enclosure& enclosure) {
  const std::size_t start = at_;
  at_ = std::min(at_ + 2, source_.size());
  const std::string_view escape = since(start);
  if (escape == "\\\n") return;
  const char c = escape.back();
  const bool removed = !enclosure.quoted || has("$`\\", c) || (has("\"}", c) && has(enclosure.closers, c)) ||
                       (c == '"' && enclosure.has_quotes);
  add_text(parts, removed ? escape.substr(escape.size() - 1) : escape, true);
}

std::string_view Parser::read_single_quotes(bool has_escapes) {
  std::size_t end = at_ + 1;
  while (end < source_.size() && source_[end] != '\'') end += has_escapes && source_[end] == '\\' ? 2 : 1;
  if (end >= source_.size()) reject("no closing `'`");
  const std::size_t start = std::exchange(at_, end + 1) + 1;
  return source_.substr(start, end - start);
}

void Parser::read_double_quotes(Parts& parts) {
  ++at_;
  if (peek() == '"') add_text(parts, "", true);
  read_enclosed(parts, {.closers = "\"", .quoted = true, .has_quotes = false});
  ++at_;
}

void Parser::read_dollar(Parts& parts, const Enclosure& enclosure) {
  const std::string_view dollar = rest().substr(0, 1);
  at_ = past_continuations(at_ + 1);
  if (arithmetic_follows()) {
    read_arithmetic(parts);
  } else if (peek() == '(') {
    read_substitution(parts, Part::Kind::command, enclosure.quoted);
  } else if (eat("[")) {
    read_opaque(parts, {"]", '[', true});
  } else if (eat("{")) {
    read_braced_parameter(parts, enclosure.quoted);
  } else if (peek() == '\'' && enclosure.has_quotes) {
    add_text(parts, keep(decode_escapes(read_single_quotes(true), Escapes::ansi_c)), true);
  } else if (peek() == '"' && enclosure.has_quotes) {
    read_double_quotes(parts);
  } else if (const std::string_view name = read_parameter_name(false); !name.empty()) {
    add(parts, {Part::Kind::parameter, enclosure.quoted, name});
  } else {
    add_text(parts, dollar, enclosure.quoted);
  }
}

std::string_view Parser::read_parameter_name(bool braced) {
  const std::size_t start = at_;
  if (is_digit(peek())) {
    ++at_;
    while (braced && is_digit(peek())) ++at_;
  } else if (has("@*#?-$!", peek())) {
    if (!braced || peek() != '$' || !has("({'\"", peek(1))) ++at_;
  } else {
    at_ += name_length(rest());
    while (at_ != start && name_length(source_.substr(past_continuations(at_))) > 0) {
      at_ = past_continuations(at_);
      at_ += name_length(rest());
    }
  }
  return has(since(start), '\\') ? keep(replace_all(since(start), "\\\n", "")) : since(start);
}

void Parser::read_braced_parameter(Parts& parts, bool quoted) {
  const Budget::Level level{budget_};
  const char prefix = has("#!", peek()) && !has("}:", peek(1)) ? source_[at_++] : '\0';
  const std::string_view name = read_parameter_name(true);
  Expansion& expansion = add_expansion(parts, Part::Kind::parameter, quoted, name);
  expansion.prefix = prefix;
  if (eat("[")) {
    read_enclosed(expansion.subscript, {"]}", '['});
    eat("]");
  }
  expansion.operation =
      *std::ranges::find_if(kOperations, [this](std::string_view token) { return at(token); });
  expect(expansion.operation);
  if (expansion.operation.starts_with('/')) {
    read_enclosed(expansion.operand, {"}/"});
    if (eat("/")) read_enclosed(expansion.replacement, {"}"});
  } else {
    const bool is_pattern = expansion.operation.find_first_of("#%^,") != kNowhere;
    read_enclosed(expansion.operand, {.closers = "}", .quoted = quoted && !is_pattern});
  }
  expect("}");
  if (name.empty() || (expansion.operation.empty() && !expansion.operand.empty())) {
    parts.back().kind = Part::Kind::unreadable;
  }
}

void Parser::read_substitution(Parts& parts, Part::Kind kind, bool quoted) {
  const Budget::Level level{budget_};
  expect("(");
  // A newline inside it doesn't start the documents announced before it.
  auto outer_documents = std::exchange(pending_, {});
  const bool was_inside = std::exchange(in_substitution_, true);
  parse_list(add_expansion(parts, kind, quoted).commands);
  expect(")");
  in_substitution_ = was_inside;
  outer_documents.insert(outer_documents.end(), pending_.begin(), pending_.end());
  pending_ = std::move(outer_documents);
}

void Parser::read_backticks(Parts& parts, const Enclosure& enclosure) {
  const Budget::Level level{budget_};
  const std::string_view escapable = enclosure.closers == "\"" ? "$`\\\"" : "$`\\";
  const std::size_t start = at_++;
  std::string script;
  for (; !at_end() && peek() != '`'; ++at_) {
    if (peek() == '\\' && has(escapable, peek(1))) ++at_;
    script += peek();
  }
  if (at_end()) {
    at_ = start;
    reject("no closing backtick");
  }
  ++at_;
  try {
    parse(keep(std::move(script)), add_expansion(parts, Part::Kind::command, enclosure.quoted).commands,
          arena_, budget_);
  } catch (const SyntaxError&) {
    add(parts, {Part::Kind::unreadable, true});  // Bash parses these only when it runs them.
  }
}

void Parser::read_opaque(Parts& parts, const Enclosure& enclosure) {
  const Budget::Level level{budget_};
  read_enclosed(add_expansion(parts, Part::Kind::opaque, true).operand, enclosure);
  ++at_;
}

void Parser::read_arithmetic(Parts& parts) {
  expect("((");
  read_opaque(parts, {")", '(', true});
  expect(")");
}

}  // namespace blastwall::shell

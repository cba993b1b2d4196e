// Lists, pipelines, simple commands and function definitions.

#include <array>

#include "inspect/shell/syntax/parser.hpp"

namespace blastwall::shell {
namespace {

constexpr auto kListEnders =
    std::to_array<std::string_view>({"then", "elif", "else", "fi", "do", "done", "esac", "}"});
constexpr WordList kDeclarations = "declare typeset local export readonly";

}  // namespace

void parse(std::string_view source, List& commands, Arena& arena, Budget& budget) {
  Parser{source, arena, budget}.parse_script(commands);
}

void Parser::parse_script(List& commands) {
  parse_list(commands);
  if (!at_end()) reject_token();
}

bool Parser::at_list_end() const {
  return at_end() || peek() == ')' || at(";;") || at(";&") ||
         std::ranges::any_of(kListEnders, [this](std::string_view keyword) { return at_keyword(keyword); });
}

void Parser::parse_list(List& list) {
  for (skip_lines(); !at_list_end(); skip_lines()) {
    const std::size_t first = list.size();
    parse_chain(list);
    if (at_list_end()) return;
    if (eat("&")) {
      for (Pipeline& pipeline : std::span{list}.subspan(first)) pipeline.in_background = true;
    } else if (!eat(";") && peek() != '\n') {
      reject_token();
    }
  }
}

List Parser::parse_body() {
  List body;
  parse_list(body);
  if (body.empty()) reject_token();
  return body;
}

void Parser::parse_chain(List& list) {
  budget_.room_in(list).push_back(parse_pipeline());
  while (at("&&") || at("||")) {
    const auto runs = at("&&") ? Pipeline::Runs::on_success : Pipeline::Runs::on_failure;
    if (!eat("&&")) expect("||");
    skip_lines();
    budget_.room_in(list).push_back(parse_pipeline());
    list.back().runs = runs;
  }
}

Pipeline Parser::parse_pipeline() {
  Pipeline pipeline;
  const std::size_t start = at_;
  while (at_keyword("!") || at_keyword("time")) {
    if (eat_keyword("!")) continue;
    const std::size_t keyword = at_;
    expect_keyword("time");
    eat_keyword("-p");
    eat_keyword("--");
    if (peek() == '-') {  // Meant for the program of that name, which shells without the keyword run.
      at_ = keyword;
      break;
    }
  }
  if (at_ != start && (peek() == '\n' || peek() == ';')) return pipeline;
  budget_.room_in(pipeline.commands).push_back(parse_command());
  while (!at("||") && (eat("|&") || eat("|"))) {
    skip_lines();
    budget_.room_in(pipeline.commands).push_back(parse_command());
  }
  return pipeline;
}

Command Parser::parse_command() {
  if (auto compound = parse_compound()) return std::move(*compound);
  if (eat_keyword("coproc")) return parse_coprocess();
  if (eat_keyword("function")) {
    const Parts name = parse_word();
    skip_blanks();
    const std::size_t after_name = at_;
    if (eat("(")) {
      skip_blanks();
      if (!eat(")")) at_ = after_name;  // The body is a subshell.
    }
    return parse_function(plain_text(name));
  }
  if (at_list_end() || at_keyword("in") || at_keyword("]]") || at_keyword("!")) reject_token();
  return parse_simple();
}

Command Parser::parse_simple() {
  Command command;
  const std::size_t start = at_;
  for (;; skip_blanks()) {
    if (!parse_redirection(command)) {
      if (ends_word(at_)) break;
      parse_argument(command);
    }
    command.source = since(start);
  }
  if (at_ == start) reject_token();
  if (command.words.size() == 1 && command.assignments.empty() && command.redirections.empty() && eat("(")) {
    skip_blanks();
    expect(")");
    return parse_function(plain_text(command.words[0]));
  }
  return command;
}

void Parser::parse_argument(Command& command) {
  const std::size_t start = at_;
  Parts word;
  if (command.words.empty() || command.kind == Command::Kind::declaration) {
    if (auto assignment = parse_assignment(word, command.words.empty())) {
      budget_.room_in(command.assignments).push_back(std::move(*assignment));
      return;
    }
  }
  read_word(word);
  if (command.words.empty()) {
    if (has_entry(kDeclarations, plain_text(word))) command.kind = Command::Kind::declaration;
  } else if (peek() == '(' && source_[at_ - 1] == '=' &&
             has_entry("eval let alias", plain_text(command.words[0]))) {
    add_text(word, "(", true);
    for (const Parts& element : parse_array()) {
      word.insert(word.end(), element.begin(), element.end());
      add_text(word, " ", true);
    }
    add_text(word, ")", true);
  }
  budget_.room_in(command.words).push_back(std::move(word));
  budget_.room_in(command.spellings).push_back(since(start));
}

/// If the word turns out not to be an assignment, what was read of it is left in `otherwise`.
std::optional<Assignment> Parser::parse_assignment(Parts& otherwise, bool starts_command) {
  Assignment assignment;
  assignment.name = rest().substr(0, name_length(rest()));
  if (assignment.name.empty()) return std::nullopt;
  const std::size_t start = at_;
  at_ += assignment.name.size();
  // Only at the start of a command may a subscript hold blanks.
  const bool has_subscript = eat("[");
  if (has_subscript) read_enclosed(assignment.subscript, {starts_command ? "]" : "] \t\n;&|)", '['});
  const bool closed = has_subscript && eat("]");
  assignment.appends = eat("+=");
  if (!assignment.appends && !eat("=")) {
    add_text(otherwise, source_.substr(start, assignment.name.size() + (has_subscript ? 1 : 0)), false);
    otherwise.insert(otherwise.end(), assignment.subscript.begin(), assignment.subscript.end());
    if (closed) add_text(otherwise, "]", false);
    return std::nullopt;
  }
  assignment.is_array = peek() == '(';
  if (assignment.is_array) assignment.values = parse_array();
  if (!assignment.is_array || !ends_word(at_)) read_word(budget_.room_in(assignment.values).emplace_back());
  return assignment;
}

std::vector<Parts> Parser::parse_array() {
  std::vector<Parts> elements;
  expect("(");
  for (skip_lines(); !eat(")"); skip_lines()) {
    if (ends_word(at_)) reject_token(")");
    Parts& element = budget_.room_in(elements).emplace_back();
    if (eat("[")) {
      add_text(element, "[", false);
      read_enclosed(element, {"]", '['});
    }
    read_word(element);
  }
  return elements;
}

Command Parser::parse_function(std::string_view name) {
  skip_lines();
  budget_.allocate(sizeof(Command) + sizeof(Pipeline) + sizeof(List));
  auto body = parse_compound();
  if (!body) reject_token("{");
  Command function{.kind = Command::Kind::function, .name = name};
  function.bodies.emplace_back().emplace_back().commands.push_back(std::move(*body));
  return function;
}

Command Parser::parse_coprocess() {
  budget_.allocate(sizeof(Command) + sizeof(Pipeline) + sizeof(List));
  auto body = parse_compound();
  if (!body) {
    const std::size_t start = at_;
    at_ += name_length(rest());
    if (ends_word(at_)) {
      skip_blanks();
      body = parse_compound();
    }
    if (!body) at_ = start;
  }
  Command coprocess{.kind = Command::Kind::subshell};
  coprocess.bodies.emplace_back().emplace_back().commands.push_back(body ? std::move(*body) : parse_simple());
  return coprocess;
}

}  // namespace blastwall::shell

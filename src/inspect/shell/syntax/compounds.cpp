// Groups, conditions, loops, case and [[ ]].

#include <array>

#include "inspect/shell/syntax/parser.hpp"

namespace blastwall::shell {
namespace {

constexpr WordList kUnaryTests =
    "-a -b -c -d -e -f -g -h -k -n -o -p -r -s -t -u -v -w -x -z -G -L -N -O -R -S";
constexpr WordList kBinaryTests = "= == != =~ < > -eq -ne -lt -le -gt -ge -nt -ot -ef";

}  // namespace

std::optional<Command> Parser::parse_compound() {
  struct Opener {
    std::string_view keyword;
    void (Parser::*parse)(Command&);
  };
  static constexpr auto kOpeners = std::to_array<Opener>({
      {"{", &Parser::parse_group},
      {"if", &Parser::parse_if},
      {"while", &Parser::parse_while},
      {"until", &Parser::parse_while},
      {"for", &Parser::parse_for},
      {"select", &Parser::parse_for},
      {"case", &Parser::parse_case},
      {"[[", &Parser::parse_test},
  });
  const auto* opener =
      std::ranges::find_if(kOpeners, [this](const Opener& o) { return at_keyword(o.keyword); });
  if (opener == kOpeners.end() && peek() != '(') return std::nullopt;

  const Budget::Level level{budget_};
  const std::size_t start = at_;
  Command command;
  if (opener != kOpeners.end()) {
    expect_keyword(opener->keyword);
    (this->*opener->parse)(command);
  } else if (arithmetic_follows()) {
    command.kind = Command::Kind::arithmetic;
    read_arithmetic(budget_.room_in(command.words).emplace_back());
  } else {
    command.kind = Command::Kind::subshell;
    expect("(");
    budget_.room_in(command.bodies).push_back(parse_body());
    expect(")");
  }
  command.source = trim(since(start));
  skip_blanks();
  while (parse_redirection(command)) skip_blanks();
  return command;
}

void Parser::parse_group(Command& command) {
  command.kind = Command::Kind::group;
  budget_.room_in(command.bodies).push_back(parse_body());
  expect_keyword("}");
}

void Parser::parse_if(Command& command) {
  command.kind = Command::Kind::condition;
  do {
    budget_.room_in(command.bodies).push_back(parse_body());
    expect_keyword("then");
    budget_.room_in(command.bodies).push_back(parse_body());
  } while (eat_keyword("elif"));
  if (eat_keyword("else")) budget_.room_in(command.bodies).push_back(parse_body());
  expect_keyword("fi");
}

void Parser::parse_while(Command& command) {
  command.kind = Command::Kind::loop;
  budget_.room_in(command.bodies).push_back(parse_body());
  expect_keyword("do");
  budget_.room_in(command.bodies).push_back(parse_body());
  expect_keyword("done");
}

void Parser::parse_for(Command& command) {
  if (at("((")) {
    command.kind = Command::Kind::loop;
    read_arithmetic(budget_.room_in(command.words).emplace_back());
    std::ptrdiff_t separators = 0;
    for (const Part& part : command.words[0][0].expansion->operand) {
      separators += std::ranges::count(part.text, ';');
    }
    if (separators != 2) reject("an arithmetic `for` needs three expressions");
    skip_blanks();
    eat(";");
  } else {
    parse_for_words(command);
  }
  skip_lines();
  const bool braced = eat_keyword("{");
  if (!braced) expect_keyword("do");
  budget_.room_in(command.bodies).push_back(parse_body());
  expect_keyword(braced ? "}" : "done");
}

void Parser::parse_for_words(Command& command) {
  command.kind = Command::Kind::for_each;
  command.name = plain_text(parse_word());
  skip_blanks();
  const bool ended = eat(";");
  skip_lines();
  if (ended || !eat_keyword("in")) {
    add(budget_.room_in(command.words).emplace_back(), {Part::Kind::parameter, true, "@"});
    return;
  }
  for (; !ends_word(at_); skip_blanks()) budget_.room_in(command.words).push_back(parse_word());
  if (peek() != '\n') expect(";");
}

void Parser::parse_case(Command& command) {
  command.kind = Command::Kind::selection;
  budget_.room_in(command.words).push_back(parse_word());
  skip_lines();
  expect_keyword("in");
  for (skip_lines(); !at_keyword("esac"); skip_lines()) {
    eat("(");
    do {
      skip_blanks();
      budget_.room_in(command.words).push_back(parse_word());
      skip_blanks();
    } while (eat("|"));
    expect(")");
    parse_list(budget_.room_in(command.bodies).emplace_back());
    if (!eat(";;&") && !eat(";;") && !eat(";&")) break;
  }
  expect_keyword("esac");
}

void Parser::parse_test(Command& command) {
  command.kind = Command::Kind::test;
  parse_test_expression(command);
  expect_keyword("]]");
}

void Parser::parse_test_expression(Command& command) {
  parse_test_term(command);
  while (eat("&&") || eat("||")) {
    add_text(budget_.room_in(command.words).emplace_back(), "&&", false);
    parse_test_term(command);
  }
}

void Parser::parse_test_term(Command& command) {
  skip_lines();
  while (eat_keyword("!")) skip_lines();
  if (eat("(")) {
    const Budget::Level level{budget_};
    parse_test_expression(command);
    expect(")");
    skip_lines();
    return;
  }
  budget_.room_in(command.words).push_back(parse_test_operand());
  if (!has_entry(kUnaryTests, plain_text(command.words.back()))) {
    if (at_keyword("]]") || at("&&") || at("||") || at(")")) return;
    Parts& comparison = budget_.room_in(command.words).emplace_back();
    if (eat("<") || eat(">")) {
      add_text(comparison, "<", false);
    } else {
      read_word(comparison);
    }
    if (!has_entry(kBinaryTests, plain_text(comparison))) reject("expected a comparison or `]]`");
    skip_blanks();
  }
  if (plain_text(command.words.back()) == "=~" && !at_keyword("]]")) {
    read_regex(budget_.room_in(command.words).emplace_back());
  } else {
    budget_.room_in(command.words).push_back(parse_test_operand());
  }
  skip_lines();
}

Parts Parser::parse_test_operand() {
  if (at_keyword("]]")) reject_token();
  Parts operand = parse_word();
  skip_blanks();
  return operand;
}

}  // namespace blastwall::shell

// The text that expressions give: literals, joins, formats and variables.

#include "inspect/shell/escapes.hpp"
#include "inspect/shell/words.hpp"
#include "inspect/sql/reader.hpp"

namespace blastwall::sql {
namespace {

// A value that doubles stops growing here.
constexpr std::size_t kLongestValue = std::size_t{1} << 20;
constexpr std::size_t kLongestDeclaration = 8;

std::string from_hex(std::string_view digits) {
  std::string bytes;
  for (; digits.size() >= 2; digits.remove_prefix(2)) {
    bytes += static_cast<char>(shell::digit_value(digits[0]) * 16 + shell::digit_value(digits[1]));
  }
  return bytes;
}

/// PostgreSQL's format().
std::string formatted(const Strings& arguments) {
  std::string text;
  std::string_view format = arguments[0];
  std::size_t next = 1;
  for (auto at = format.find('%'); at != kNowhere; at = format.find('%')) {
    const std::size_t end = std::min(format.find_first_of("sIL%", at + 1), format.size() - 1);
    text += format.substr(0, at);
    const bool is_plain = end == at + 1 && next < arguments.size();
    if (format[end] == '%') {
      text += '%';
    } else if (format[end] == 'L') {
      text += concat("'", kUnknownText, "'");
    } else {
      text += is_plain && (format[end] == 's' || shell::is_name(arguments[next])) ? arguments[next]
                                                                                  : kUnknownText;
    }
    if (format[end] != '%') ++next;
    format.remove_prefix(end + 1);
  }
  return text.append(format);
}

std::size_t term_length(Tokens tokens) {
  std::size_t end = tokens.after(0);
  while (tokens[end].is(".") || tokens[end].is("::")) end += 2;
  return tokens[0].is_name() && tokens[end].is("(") ? tokens.after(end) : end;
}

}  // namespace

std::string Reader::text_of(Tokens expression) {
  const Budget::Level level{budget_};
  std::string text;
  while (!expression.empty()) {
    const std::size_t length = term_length(expression);
    const std::string term = text_of_term(expression.first(length));
    budget_.allocate(term.size());
    text += term;
    const bool continues_literal =
        expression[0].kind == Token::Kind::string && expression[length].kind == Token::Kind::string;
    if (!continues_literal && !expression[length].is_any("+ ||")) break;
    expression = expression.from(continues_literal ? length : length + 1);
  }
  return text;
}

std::string Reader::text_of_term(Tokens term) {
  const Token& first = term[0];
  if (first.kind == Token::Kind::string && first.text.starts_with('X'))
    return from_hex(value_of(first, code_));
  if (first.kind == Token::Kind::number && first.text.starts_with("0X"))
    return from_hex(first.text.substr(2));
  // SQLite takes double quotes for a string's where no column has that name.
  if (first.kind == Token::Kind::string || first.kind == Token::Kind::number || first.text.starts_with('"')) {
    return value_of(first, code_);
  }
  if (first.is("(")) return text_of(term.inside(0));
  if (term[1].is("(")) return text_of_call(first, term.inside(1));
  const auto variable = variables_.find(first.text);
  return variable != variables_.end() && term.size() == 1 ? variable->second : std::string{kUnknownText};
}

std::string Reader::text_of_call(const Token& function, Tokens arguments) {
  if (arguments.empty() || !function.is_any("CONCAT FORMAT CHR CHAR NCHAR CAST"))
    return std::string{kUnknownText};
  Strings values;
  for (const Tokens argument : arguments.split(",")) values.push_back(text_of(argument));
  if (function.is("FORMAT")) return formatted(values);
  if (function.is_any("CHR CHAR NCHAR")) {
    for (std::string& value : values)
      value = {static_cast<char>(shell::to_number(value).value_or(kUnknownPart))};
  }
  return join(values, "");
}

/// `@v = text`, `v := text`, or either with a type after the name.
void Reader::read_assignment(Tokens tokens, std::size_t sign) {
  if (sign == 0) return;
  std::size_t name = sign - 1;
  const std::size_t earliest = sign - std::min(sign, kLongestDeclaration);
  const auto follows_opener = [&] {
    return name == 0 || tokens[name - 1].is_any("SET SELECT DECLARE BEGIN THEN ELSE LOOP ,");
  };
  while (name > earliest && !follows_opener()) --name;
  const Token& variable = tokens[name];
  if (variable.kind != Token::Kind::word || !follows_opener()) return;
  if (!variable.text.starts_with('@') && !tokens[sign].is(":=")) return;
  std::string value = text_of(tokens.from(sign + 1));
  std::string& held = variables_[variable.text];
  if (tokens[sign].is("+=")) value.insert(0, held);
  budget_.allocate(sizeof(std::string) + value.size());
  held = value.size() > kLongestValue ? std::string{kUnknownText} : std::move(value);
}

}  // namespace blastwall::sql

#include "inspect/code/functions/functions.hpp"
#include "inspect/code/heap.hpp"
#include "inspect/code/literals.hpp"
#include "inspect/code/operators.hpp"
#include "inspect/shell/words.hpp"

namespace blastwall::code::functions {
namespace {

constexpr std::string_view kBlanks = " \t\r\n";
constexpr std::size_t kMostPieces = 1024;

/// The text that a pattern matches, if that is all that it matches.
std::optional<std::string> literal_of(const Value& pattern) {
  if (pattern.is_known_text()) return std::string{pattern.text};
  if (!pattern.is_object("regex")) return std::nullopt;
  std::string text;
  for (std::size_t i = 0; i < pattern.text.size(); ++i) {
    const bool is_escaped = pattern.text[i] == '\\' && i + 1 < pattern.text.size();
    const char c = pattern.text[is_escaped ? ++i : i];
    if (is_escaped ? shell::is_letter(c) || shell::is_digit(c) : shell::has("^$.*+?()[]{}|", c))
      return std::nullopt;
    text += c;
  }
  return text;
}

Value format_field(const Invocation& call, std::string_view field, std::size_t& used) {
  const std::string_view name = field.substr(0, field.find_first_of("!:"));
  Value value = name.empty() ? call.arguments.at(used++) : none();
  if (const auto position = shell::to_number(name))
    value = call.arguments.at(static_cast<std::size_t>(*position));
  for (const auto& [keyword, given] : call.arguments.keywords) {
    if (keyword == name) value = given;
  }
  return is_one_of(field.substr(name.size()), {"", "!s", ":s", ":d"}) ? value : unknown(marks_of(value));
}

}  // namespace

Value to_text(Invocation& call) { return call.heap.concatenate(lasting_text(""), call.role("of")); }

Value to_number(Invocation& call) {
  const Value given = call.role("of");
  if (!given.is_known_text()) return given.is(Kind::number) ? given : unknown(given.marks);
  const std::int64_t base = call.role("base").number;
  if (base != 8 && base != 16) return given.text.starts_with('0') ? unknown() : integer_of(given.text);
  const std::string_view prefix = base == 8 ? "0o" : "0x";
  return integer_of(concat(given.text.starts_with(prefix) ? "" : prefix, given.text));
}

Value decode(Invocation& call) {
  const Value given = call.role("of");
  if (given.is(Kind::list)) return from_codes(call);
  const Value named = call.setting("as") ? lasting_text(*call.setting("as")) : call.role("encoding");
  if (!given.is_textual() || (named.is_given() && !named.is_known_text())) return unknown(marks_of(given));
  return call.heap.text(decoded(given.text, named.text), given.marks);
}

Value from_codes(Invocation& call) {
  const Value given = call.role("of");
  std::string text;
  for (const Value& code : given.is(Kind::list) ? elements_of(given) : Values{given}) {
    append_character(text, code.is(Kind::number) ? code.number : -1);
  }
  return call.heap.text(text, marks_of(given));
}

Value to_code(Invocation& call) {
  const Value given = call.role("of");
  const bool is_ascii =
      given.is_known_text() && given.text.size() == 1 && static_cast<unsigned char>(given.text[0]) < 0x80;
  return is_ascii ? number(given.text.front()) : unknown();
}

Value concatenate(Invocation& call) {
  Value all = call.self;
  for (const Value& more : call.arguments.positional) {
    const bool is_item = all.is(Kind::list) && !more.is(Kind::list);
    all = operate(call.heap, "+", all, is_item ? call.heap.list({&more, 1}) : more);
  }
  return all;
}

Value replace(Invocation& call) {
  const Value pattern = call.arguments.at(0);
  const Value replacement = call.arguments.at(1);
  const auto wanted = literal_of(pattern);
  if (!wanted || wanted->empty()) return unknown(call.self.marks);
  // A regular expression's `number` says whether it is global.
  const bool is_once =
      call.is_python() ? call.arguments.at(2).number == 1 : call.name == "replace" && pattern.number == 0;
  Value result = lasting_text("", call.self.marks);
  std::string_view rest = call.self.text;
  for (std::size_t at = rest.find(*wanted); at != kNowhere; at = is_once ? kNowhere : rest.find(*wanted)) {
    call.heap.budget().work(at);
    result =
        call.heap.concatenate(call.heap.concatenate(result, lasting_text(rest.substr(0, at))), replacement);
    rest.remove_prefix(at + wanted->size());
  }
  return call.heap.concatenate(result, lasting_text(rest));
}

Value join(Invocation& call) {
  const bool is_on_list = call.self.is(Kind::list);
  Value separator = is_on_list ? call.arguments.at(0) : call.self;
  if (!separator.is_given()) separator = lasting_text(",");
  const Values parts = elements_of(is_on_list ? call.self : call.arguments.at(0));
  Value result = lasting_text("");
  for (const Value& part : parts) {
    if (&part != parts.data()) result = call.heap.concatenate(result, separator);
    result = call.heap.concatenate(result, part);
  }
  return result;
}

Value split(Invocation& call) {
  const Value given = call.name == "splitlines" ? lasting_text("\n") : call.argument("0|sep");
  const bool is_at_blanks =
      !given.is_given() || (given.is_object("regex") && is_one_of(given.text, {"\\s+", " +"}));
  const auto separator = is_at_blanks ? " " : literal_of(given);
  if (!separator || call.argument("1|maxsplit").is_given()) return unknown(call.self.marks);
  if (separator->empty()) return call.heap.list(elements_of(call.self));
  Values pieces;
  for (std::string_view rest = call.self.text;;) {
    if (pieces.size() == kMostPieces) rest = kUnknownText;
    const std::size_t end = is_at_blanks ? rest.find_first_of(kBlanks) : rest.find(*separator);
    if (!is_at_blanks || !rest.substr(0, end).empty())
      pieces.push_back(lasting_text(rest.substr(0, end), call.self.marks));
    if (end == kNowhere) return call.heap.list(pieces);
    rest.remove_prefix(end + separator->size());
  }
}

Value format(Invocation& call) {
  Value result = lasting_text("", call.self.marks);
  std::size_t used = 0;
  for (std::string_view rest = call.self.text; !rest.empty();) {
    const std::size_t brace = std::min(rest.find_first_of("{}"), rest.size());
    const bool is_doubled = brace + 1 < rest.size() && rest[brace + 1] == rest[brace];
    result = call.heap.concatenate(result, lasting_text(rest.substr(0, brace + (is_doubled ? 1 : 0))));
    rest.remove_prefix(std::min(brace + (is_doubled ? 2 : 1), rest.size()));
    const std::size_t close = is_doubled ? kNowhere : rest.find('}');
    if (close == kNowhere && !is_doubled) break;
    if (is_doubled) continue;
    call.heap.budget().work(call.arguments.keywords.size());
    result = call.heap.concatenate(result, format_field(call, rest.substr(0, close), used));
    rest.remove_prefix(close + 1);
  }
  return result;
}

Value fill_template(Invocation& call) {
  if (!call.arguments.is_template) return call.arguments.at(0);
  Value result = lasting_text("");
  std::size_t position = 0;
  for (const Value& piece : elements_of(call.arguments.at(0))) {
    if (position > 0) result = call.heap.concatenate(result, call.arguments.at(position));
    result = call.heap.concatenate(result, piece);
    ++position;
  }
  return result;
}

Value change_case(Invocation& call) {
  const bool is_upper = lowercase(call.name).find("upper") != kNowhere;
  return call.heap.text(is_upper ? uppercase(call.self.text) : lowercase(call.self.text), call.self.marks);
}

Value strip(Invocation& call) {
  const Value given = call.arguments.at(0);
  if (given.is_given() && !given.is_known_text()) return unknown(call.self.marks);
  const std::string_view characters = given.is_given() ? given.text : kBlanks;
  std::string_view text = call.self.text;
  if (!is_one_of(call.name, {"rstrip", "trimEnd"})) {
    text.remove_prefix(std::min(text.find_first_not_of(characters), text.size()));
  }
  if (!is_one_of(call.name, {"lstrip", "trimStart"}))
    text = text.substr(0, text.find_last_not_of(characters) + 1);
  return lasting_text(text, call.self.marks);
}

Value slice(Invocation& call) {
  return slice_of(call.heap, call.self, call.arguments.at(0), call.arguments.at(1), none());
}

Value shell_quote(Invocation& call) {
  const Value given = call.arguments.at(0);
  Strings words;
  for (const Value& word : given.is(Kind::list) ? elements_of(given) : Values{given}) {
    call.heap.budget().allocate(word.text.size());
    words.push_back(shell::single_quoted(text_of(word)));
  }
  return call.heap.text(blastwall::join(words, " "), marks_of(given));
}

Value shell_split(Invocation& call) {
  const Value given = call.arguments.at(0);
  const std::string text = text_of(given);
  const Value words = call.heap.list();
  std::optional<std::string> word;
  char quote = ' ';
  for (std::size_t i = 0; i <= text.size(); ++i) {
    if (i == text.size() || (quote == ' ' && shell::has(kBlanks, text[i]))) {
      if (word) call.heap.append(*words.cell, call.heap.text(*word, given.marks));
      word.reset();
      continue;
    }
    if (!word) word.emplace();
    const bool escapes = text[i] == '\\' && i + 1 < text.size() &&
                         (quote == ' ' || (quote == '"' && shell::has("\"\\", text[i + 1])));
    if (quote == ' ' ? shell::has("'\"", text[i]) : text[i] == quote) {
      quote = quote == ' ' ? text[i] : ' ';
    } else {
      *word += text[escapes ? ++i : i];
    }
  }
  return words;
}

}  // namespace blastwall::code::functions

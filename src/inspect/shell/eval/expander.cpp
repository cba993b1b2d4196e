// Tildes, substitutions and word splitting.

#include "inspect/shell/eval/expander.hpp"

#include <utility>

#include "base/path.hpp"
#include "inspect/shell/eval/braces.hpp"

namespace blastwall::shell {
namespace {

// What expansions add to one word past this is unknown, so a value that doubles stops growing.
constexpr std::size_t kMaxExpandedBytes = std::size_t{1} << 20;

bool has_live_wildcard(std::string_view glob) {
  bool in_brackets = false;
  for (std::size_t i = 0; i < glob.size(); ++i) {
    const char c = glob[i];
    if (c == '*' || c == '?' || (c == ']' && in_brackets)) return true;
    if (c == '[') in_brackets = true;
    if (c == '\\') ++i;
  }
  return false;
}

}  // namespace

void Expander::fields(Evaluator& shell, const Parts& word, std::vector<Word>& into, Use use) {
  const auto expand = [&](const Parts& parts) {
    Expander expander{shell, Mode::fields, use, into};
    expander.add_parts(parts, false);
    expander.end_field();
  };
  if (may_have_braces(word)) {
    std::ranges::for_each(expand_braces(word, shell.arena(), shell.budget()), expand);
  } else {
    expand(word);
  }
}

Word Expander::pattern(Evaluator& shell, const Parts& word, Use use) {
  std::vector<Word> unused;
  Expander expander{shell, Mode::pattern, use, unused};
  expander.add_parts(word, false);
  return std::move(expander.field_);
}

Word Expander::value(Evaluator& shell, const Parts& word) {
  std::vector<Word> unused;
  Expander expander{shell, Mode::value, Use::value, unused};
  expander.add_parts(word, false);
  return std::move(expander.field_);
}

void Expander::add_parts(const Parts& parts, bool is_operand) {
  for (const Part& part : parts) {
    const bool is_first = &part == parts.data();
    if (!is_bare_text(part)) {
      add_part(part);
    } else if (is_operand && !(is_first && part.text.starts_with('~'))) {
      add_result(literal(part.text), false);
    } else {
      const Part* next = &part == &parts.back() ? nullptr : &part + 1;
      add_bare_text(part.text, is_first, !next || (is_bare_text(*next) && next->text.starts_with('/')));
    }
  }
}

void Expander::add_part(const Part& part) {
  switch (part.kind) {
    case Part::Kind::text:
      add(literal(part.text));
      break;
    case Part::Kind::parameter:
      add_parameter(part);
      break;
    case Part::Kind::command: {
      std::string output = shell_.capture(part.expansion->commands);
      output.erase(output.find_last_not_of('\n') + 1);
      add_result({std::move(output), {}}, part.quoted);
      break;
    }
    case Part::Kind::process:
      add(shell_.files().open_pipe(shell_.capture(part.expansion->commands)));
      break;
    case Part::Kind::unreadable:
      shell_.emit(Unknowable{"an expansion that doesn't parse"});
      [[fallthrough]];
    case Part::Kind::opaque:
      if (part.expansion) {
        const Budget::Level level{shell_.budget()};
        pattern(shell_, part.expansion->operand);
      }
      add(unknown_word());
      break;
  }
}

void Expander::add_bare_text(std::string_view text, bool starts_word, bool ends_name) {
  const auto add_plain = [this](std::string_view plain) {
    if (!plain.empty()) add(mode_ == Mode::value ? literal(plain) : with_wildcards(plain));
  };
  // Bash expands a tilde after the `=` of any word that looks like an assignment, such as dd's `if=~/x`.
  const std::size_t name = name_length(text);
  const std::size_t tilde = name > 0 && text.substr(name).starts_with("=~") ? name + 1 : 0;
  if (starts_word && text.substr(tilde).starts_with('~')) {
    const std::size_t end = text.find_first_of(mode_ == Mode::value ? "/:" : "/", tilde);
    const std::string_view user = text.substr(0, end).substr(tilde + 1);
    const bool is_user = user.empty() || user == "+" || user == "-" || name_length(user) > 0;
    if (is_user && (end != kNowhere || ends_name)) {
      add_plain(text.substr(0, tilde));
      add(home_of(user));
      text.remove_prefix(std::min(end, text.size()));
    }
  }
  add_plain(text);
}

Word Expander::home_of(std::string_view user) {
  if (user == "+") return shell_.variables().get_word(kWorkingFolder);
  if (user == "-") return shell_.variables().get_word("OLDPWD");
  const std::string& home = shell_.surroundings().home;
  if (user.empty()) {
    const ValuePointer value = shell_.variables().get("HOME");
    return value && !value->items.empty() ? value->items[0] : literal(home);
  }
  if (user == file_name(home)) return literal(home);
  return literal(user == "root" ? "/root" : concat("/home/", user));
}

void Expander::add(const Word& word) {
  shell_.budget().allocate(word.text.size());
  // Scripts check such a variable before they use it, so `$out/log` is not taken for `/log`.
  if (maybe_empty_ && field_.text.empty() && word.text.starts_with('/')) field_ = unknown_word();
  append(field_, word);
  started_ = true;
}

void Expander::add_result(const Word& word, bool quoted) {
  expanded_bytes_ += word.text.size();
  if (expanded_bytes_ > kMaxExpandedBytes) {
    expanded_bytes_ -= word.text.size();
    add(unknown_word());
    return;
  }
  if (quoted || mode_ == Mode::value) {
    add(word);
    return;
  }
  const std::string separators = mode_ == Mode::fields ? shell_.field_separators() : "";
  for (std::string_view text = word.text; !text.empty();) {
    const std::string_view piece = text.substr(0, text.find_first_of(separators));
    if (!piece.empty()) add(with_wildcards(piece));
    if (piece.size() == text.size()) break;
    if (!has(kBlanks, text[piece.size()])) started_ = true;
    end_field();
    text.remove_prefix(piece.size() + 1);
  }
}

void Expander::end_field() {
  if (!std::exchange(started_, false)) return;
  if (!has_live_wildcard(field_.glob)) field_.glob.clear();
  shell_.budget().room_in(fields_).push_back(std::exchange(field_, {}));
}

}  // namespace blastwall::shell

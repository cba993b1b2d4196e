#include "inspect/shell/programs/arguments.hpp"

namespace blastwall::shell {
namespace {

// No real cluster is longer; the rest of such a word is a value.
constexpr std::size_t kMaxCluster = 32;

bool takes_value(const Syntax& syntax, std::string_view name) {
  return has_entry(syntax.values, name) || has_entry(syntax.reads, name) || has_entry(syntax.writes, name);
}

Word take(Words& rest) {
  if (rest.empty()) return {};
  const Word& word = rest.front();
  rest = rest.subspan(1);
  return word;
}

}  // namespace

Arguments::Arguments(Words args, const Syntax& syntax) {
  while (!args.empty()) {
    const std::string& text = args.front().text;
    if (text == "--") {
      take(args);
      break;
    }
    if (text.size() > 1 && text[0] == '-') {
      take_option(args, syntax);
      if (has_entry(syntax.last, options_.back().name)) break;
    } else if (syntax.options_first) {
      break;
    } else {
      operands_.push_back(take(args));
    }
  }
  operands_.insert(operands_.end(), args.begin(), args.end());
}

Arguments::Arguments(const Invocation& call, const Syntax& syntax) : Arguments{call.args, syntax} {
  touch_all(call.shell, values(syntax.reads), Access::read);
  touch_all(call.shell, values(syntax.writes), Access::write);
}

void Arguments::take_option(Words& rest, const Syntax& syntax) {
  const Word word = take(rest);
  const std::string& text = word.text;
  const std::size_t equals = text.find('=');
  const std::string name = text.substr(0, equals);
  if (has_entry(syntax.pairs, text)) take(rest);
  if (has_entry(syntax.pairs, text) || takes_value(syntax, text)) {
    options_.push_back({text, take(rest)});
    return;
  }
  const bool is_long = text[1] == '-' || (name.size() > 2 && takes_value(syntax, name));
  if (is_long || (!syntax.clusters && !takes_value(syntax, text.substr(0, 2)))) {
    options_.push_back({name, equals == kNowhere ? Word{} : slice(word, equals + 1)});
    return;
  }
  for (std::size_t i = 1; i < std::min(text.size(), kMaxCluster); ++i) {
    Option& option = options_.emplace_back(Option{{'-', text[i]}, {}});
    const bool needs_value = takes_value(syntax, option.name);
    if (needs_value || has_entry(syntax.attached, option.name)) {
      option.value = needs_value && i + 1 == text.size() ? take(rest) : slice(word, i + 1);
      return;
    }
  }
}

Words Arguments::operands(std::size_t skip) const {
  return Words{operands_}.subspan(std::min(skip, operands_.size()));
}

bool Arguments::has(WordList names) const { return value(names) != nullptr; }

const Word* Arguments::value(WordList names) const {
  const Word* last = nullptr;
  for (const Option& option : options_) {
    if (has_entry(names, option.name)) last = &option.value;
  }
  return last;
}

std::vector<Word> Arguments::values(WordList names) const {
  std::vector<Word> found;
  for (const Option& option : options_) {
    if (has_entry(names, option.name)) found.push_back(option.value);
  }
  return found;
}

void touch_all(Evaluator& shell, Words paths, Access access, bool recursive) {
  for (const Word& path : paths) {
    if (path.text != "-") shell.touch(path, access, recursive);
  }
}

}  // namespace blastwall::shell

// Simple commands: assignments, and finding the alias, function or program that a name means.

#include <utility>

#include "base/path.hpp"
#include "inspect/shell/eval/expander.hpp"
#include "inspect/shell/programs/programs.hpp"

namespace blastwall::shell {
namespace {

constexpr int kMaxRecursion = 2;

bool is_empty_string(const Parts& word) {
  return word.size() == 1 && word[0].kind == Part::Kind::text && word[0].text.empty();
}

/// Whether a test uses this word only to see if it is empty.
bool tests_presence(const std::vector<Parts>& words, std::size_t index) {
  const auto text = [&](std::size_t i) { return i < words.size() ? plain_text(words[i]) : "]"; };
  const std::string_view before = index > 0 ? text(index - 1) : "[";
  const std::string_view after = text(index + 1);
  if (has_entry("-n -z", before)) return true;
  if (has_entry("= == !=", after)) return index + 2 < words.size() && is_empty_string(words[index + 2]);
  return has_entry("[ test ! && -a -o", before) && has_entry("] && -a -o", after);
}

void set_item(Value& array, const std::string& key, Word item, bool appends) {
  for (std::size_t i = array.keys.size(); i < array.items.size(); ++i)
    array.keys.push_back(std::to_string(i));
  const auto found = std::ranges::find(array.keys, key);
  if (found == array.keys.end()) {
    array.keys.push_back(key);
    array.items.push_back(std::move(item));
  } else if (appends) {
    append(array.items[found - array.keys.begin()], item);
  } else {
    array.items[found - array.keys.begin()] = std::move(item);
  }
}

void add_elements(Evaluator& shell, const Parts& element, Value& array) {
  if (element.empty() || element[0].quoted || !element[0].text.starts_with('[')) {
    Expander::fields(shell, element, array.items);
    while (!array.keys.empty() && array.keys.size() < array.items.size()) {
      array.keys.push_back(std::to_string(array.keys.size()));
    }
    return;
  }
  const Word entry = Expander::value(shell, element);
  const std::size_t end = entry.text.find("]=");
  shell.budget().work(array.items.size());
  if (end == kNowhere) {
    set_item(array, std::to_string(array.items.size()), entry, false);
  } else {
    set_item(array, entry.text.substr(1, end - 1), slice(entry, end + 2), false);
  }
}

struct SelfCalls {
  int count = 0;
  bool are_concurrent = false;
};

/// Counts the calls of `name` that nothing can avert. False once it meets what might end the recursion.
bool count_certain_calls(const List& list, std::string_view name, SelfCalls& calls, Budget& budget) {
  for (const Pipeline& pipeline : list) {
    if (pipeline.runs != Pipeline::Runs::always) return false;
    for (const Command& command : pipeline.commands) {
      budget.work(1);
      const int before = calls.count;
      if (command.kind == Command::Kind::group || command.kind == Command::Kind::subshell) {
        if (!count_certain_calls(command.bodies[0], name, calls, budget)) return false;
      } else if (command.kind != Command::Kind::simple) {
        return false;
      } else if (!command.words.empty() && plain_text(command.words[0]) == name) {
        ++calls.count;
      }
      calls.are_concurrent |=
          calls.count > before && (pipeline.in_background || pipeline.commands.size() > 1);
    }
  }
  return true;
}

bool is_fork_bomb(const Command& function, Budget& budget) {
  SelfCalls calls;
  count_certain_calls(function.bodies[0], function.name, calls, budget);
  return calls.count > 1 && calls.are_concurrent;
}

std::string as_source(Words words) {
  std::string source;
  for (const Word& word : words)
    source.append(" ").append(word.glob.empty() ? single_quoted(word.text) : word.glob);
  return source;
}

}  // namespace

void Evaluator::run_simple(const Command& command, Streams streams) {
  std::vector<std::string_view> spellings;
  std::vector<Word> argv = expand_words(command, &spellings);
  Redirected redirected{streams};
  redirect(command, redirected);
  Saved overridden;
  if (command.kind == Command::Kind::declaration) {
    declare(command, argv);
  } else {
    for (const Assignment& assignment : command.assignments) {
      if (!argv.empty()) overridden.emplace_back(assignment.name, variables_.alternatives(assignment.name));
      assign(assignment);
    }
  }
  const Places::At here{places_, command.source, argv, spellings};
  if (!argv.empty()) dispatch(argv, redirected.streams);
  restore(overridden, 0);
  if (redirected.output_file) files_.write(*redirected.output_file, std::move(redirected.output));
}

std::vector<Word> Evaluator::expand_words(const Command& command, std::vector<std::string_view>* spellings) {
  const bool is_simple = command.kind == Command::Kind::simple && !command.words.empty();
  const std::string_view name = is_simple ? plain_text(command.words[0]) : "";
  const bool in_brackets = command.kind == Command::Kind::test;
  const bool is_test = in_brackets || name == "[" || name == "test";
  std::vector<Word> words;
  budget_.allocate(command.words.size() * (sizeof(Word) + 2 * sizeof(std::string_view)));
  words.reserve(command.words.size());
  for (std::size_t i = 0; i < command.words.size(); ++i) {
    const bool only_presence = name == ":" || (is_test && tests_presence(command.words, i));
    const auto use = only_presence ? Expander::Use::presence : Expander::Use::value;
    const std::string_view spelling = i < command.spellings.size() ? command.spellings[i] : "";
    const Places::At here{places_, spelling};
    if (in_brackets) {
      words.push_back(Expander::pattern(*this, command.words[i], use));
    } else {
      Expander::fields(*this, command.words[i], words, use);
    }
    if (spellings) spellings->resize(words.size(), spelling);
  }
  return words;
}

void Evaluator::assign(const Assignment& assignment) {
  const bool has_subscript = !assignment.subscript.empty();
  if (!assignment.appends && !assignment.is_array && !has_subscript) {
    variables_.set(assignment.name, Expander::value(*this, assignment.values[0]));
    return;
  }
  const ValuePointer before = assignment.appends || has_subscript ? variables_.get(assignment.name) : nullptr;
  Value value = before ? Value{before->items, before->keys} : Value{};
  if (assignment.is_array) {
    for (const Parts& element : assignment.values) add_elements(*this, element, value);
  } else {
    const std::string key = has_subscript ? Expander::value(*this, assignment.subscript).text : "0";
    set_item(value, key, Expander::value(*this, assignment.values[0]), assignment.appends);
  }
  variables_.set(assignment.name, std::move(value));
}

void Evaluator::declare(const Command& command, std::vector<Word>& argv) {
  const bool is_scoped = !has_entry("export readonly", argv[0].text) &&
                         std::ranges::none_of(argv, [](const Word& word) { return word.text == "-g"; });
  for (const Assignment& assignment : command.assignments) {
    if (is_scoped) make_local(assignment.name);
    assign(assignment);
    // The builtin sees an unknown value, which tells it that the variable is assigned already.
    argv.push_back(literal(concat(assignment.name, "=", kUnknownText)));
  }
}

void Evaluator::dispatch(Words argv, Streams streams) {
  const std::string& name = argv[0].text;
  const ValuePointer alias = variables_.get(alias_key(name));
  if (alias && !contains(active_aliases_, name) && may_repeat()) {
    active_aliases_.push_back(name);
    run_text(alias->items[0].text + as_source(argv.subspan(1)), streams, OnSyntaxError::carry_on);
    active_aliases_.pop_back();
    // Without `shopt -s expand_aliases` the name keeps its own meaning, so that is judged too.
  }
  const ValuePointer definition = variables_.get(function_key(name));
  if (!definition || !definition->function) {
    run_program(argv, streams);
    return;
  }
  // A new shell has the function only if it was exported.
  if (definition->items[0].text != variables_.get_word(kShellIdentity).text) run_program(argv, streams);
  const Command* function = definition->function;
  if (std::ranges::count(active_functions_, function) >= kMaxRecursion) {
    emit(Unknowable{"a function that calls itself"});
    if (is_fork_bomb(*function, budget_)) emit(Calls{"fork_bomb"});
    print(streams, kUnknownText);
  } else if (!called_functions_.contains(function) || may_repeat()) {
    call(*function, argv.subspan(1), streams);
  } else {
    print(streams, kUnknownText);
  }
}

void Evaluator::call(const Command& function, Words args, Streams streams) {
  called_functions_.insert(&function);
  active_functions_.push_back(&function);
  const std::size_t outer_locals = locals_.size();
  make_local(kArguments);
  variables_.set(kArguments, Value{{args.begin(), args.end()}});
  run(function.bodies[0], streams);
  restore(locals_, outer_locals);
  active_functions_.pop_back();
}

void Evaluator::enter_new_shell() {
  variables_.set(kShellIdentity, literal(std::to_string(variables_.mark())));
  variables_.set("IFS", literal(kBlanks));
}

void Evaluator::make_local(std::string_view name) {
  if (!active_functions_.empty()) locals_.emplace_back(name, variables_.alternatives(name));
}

void Evaluator::restore(Saved& saved, std::size_t keep) {
  for (; saved.size() > keep; saved.pop_back()) {
    variables_.set_alternatives(saved.back().first, std::move(saved.back().second));
  }
}

bool Evaluator::is_local(const Word& program) {
  if (!has(program.text, '/') || program.text.starts_with('/') || program.text.starts_with(kUnknownPart))
    return false;
  const std::string path = absolute(program).text;
  return !path.starts_with('/') || !has_entry("/bin /sbin /usr/bin /usr/sbin /usr/local/bin /usr/local/sbin",
                                              parent_path(normalize_path(path)));
}

void Evaluator::run_argv(Words argv) {
  std::vector<std::string_view> spellings;
  std::size_t offset = 0;
  for (const Word& word : argv) {
    spellings.push_back(places_.source().substr(offset, word.text.size()));
    offset += word.text.size() + 1;
  }
  const Places::At here{places_, places_.source(), argv, spellings};
  run_program(argv, {});
}

void Evaluator::run_program(Words argv, Streams streams) {
  if (argv.empty()) return;
  const Word name = last_component(argv[0]);
  const Words args = argv.subspan(1);
  if (!name.is_known() || !name.glob.empty())
    emit(Unknowable{"a program that is named when the command runs"});
  // The rules make lists of these words too.
  for (const Word& arg : args) budget_.allocate(2 * sizeof(Word) + arg.text.size());
  emit(Runs{name.text, {args.begin(), args.end()}, elevated_, pipeline_, is_local(argv[0])});
  describe({*this, name.text, argv[0], args, streams});
}

}  // namespace blastwall::shell

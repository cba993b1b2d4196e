// Control flow.

#include <utility>

#include "inspect/shell/eval/expander.hpp"

namespace blastwall::shell {
namespace {

// After this many commands, a loop is walked once and a function only if it hasn't been yet.
constexpr std::size_t kMaxCommandsRepeated = 20'000;
// The combinations of possible values that one statement is judged with.
constexpr int kMaxPasses = 64;

bool ends_in_exit(const List& list) {
  if (list.empty() || list.back().runs != Pipeline::Runs::always || list.back().in_background ||
      list.back().commands.size() != 1) {
    return false;
  }
  const Command& last = list.back().commands[0];
  return last.kind == Command::Kind::simple && !last.words.empty() && plain_text(last.words[0]) == "exit";
}

/// `$(< file)`
bool only_reads_a_file(const List& list) {
  if (list.size() != 1 || list[0].commands.size() != 1) return false;
  const Command& command = list[0].commands[0];
  return command.kind == Command::Kind::simple && command.words.empty() && !command.redirections.empty();
}

}  // namespace

void Evaluator::run_source() {
  List& commands = arena_.expansions.emplace_front().commands;
  try {
    parse(places_.source(), commands, arena_, budget_);
  } catch (const SyntaxError& error) {
    syntax_error_ = error.what();
  }
  run(commands, {});
}

void Evaluator::run_text(std::string text, Streams streams, OnSyntaxError on_error) {
  const Budget::Level level{budget_};
  budget_.allocate(sizeof(Expansion) + text.size());
  const std::string& source = arena_.texts.emplace_front(std::move(text));
  List& commands = arena_.expansions.emplace_front().commands;
  if (!is_known(source)) emit(Unknowable{"a script that is built when the command runs"});
  try {
    parse(source, commands, arena_, budget_);
  } catch (const SyntaxError& error) {
    if (on_error == OnSyntaxError::refuse && is_known(source) && !syntax_error_) {
      syntax_error_ = concat("in a nested script, ", error.what());
    }
    emit(Unknowable{"a script that doesn't parse"});
  }
  run(commands, streams);
}

std::string Evaluator::capture(const List& commands) {
  const Budget::Level level{budget_};
  const Child child{*this};
  std::string output;
  run(commands, {nullptr, &output});
  return only_reads_a_file(commands) ? std::string{kUnknownText} : output;
}

void Evaluator::run(const List& list, Streams streams) {
  for (auto first = list.begin(); first != list.end();) {
    const auto end = std::find_if(first + 1, list.end(),
                                  [](const Pipeline& next) { return next.runs == Pipeline::Runs::always; });
    std::optional<Child> background;
    if (first->in_background) background.emplace(*this);
    run_chain({first, end}, streams);
    first = end;
  }
}

/// A pipeline after `&&` sees all that came before it; what follows the chain sees every place it could stop.
void Evaluator::run_chain(std::span<const Pipeline> chain, Streams streams) {
  run_passes(chain[0], streams);
  const Variables::Mark start = variables_.mark();
  Outcomes stops;
  Variables::Mark last_stop = kNowhere;
  for (const Pipeline& pipeline : chain.subspan(1)) {
    const Variables::Mark before = variables_.mark();
    if (pipeline.runs == Pipeline::Runs::on_success) {
      if (std::exchange(last_stop, before) != before) stops.push_back(variables_.changes_since(start));
      run_passes(pipeline, streams);
      continue;
    }
    // What it prints replaces what came before, unless that is unknown anyway.
    std::string fallback;
    run_passes(pipeline, {streams.input, streams.output ? &fallback : nullptr});
    if (!fallback.empty()) print(streams, streams.output->empty() ? fallback : kUnknownText);
    Variables::Changes changes = variables_.take_changes(before);
    const bool exits = pipeline.commands.size() == 1 && pipeline.commands[0].kind == Command::Kind::group &&
                       ends_in_exit(pipeline.commands[0].bodies[0]);
    if (!exits) variables_.merge({std::move(changes), {}});
  }
  if (stops.empty() || variables_.mark() == start) return;
  stops.push_back(variables_.take_changes(start));
  std::ranges::reverse(stops);
  variables_.merge(stops);
}

/// Runs a pipeline once for each combination of the possible values that it uses.
void Evaluator::run_passes(const Pipeline& pipeline, Streams streams) {
  if (streams.output && in_pass_) {  // Whatever reads the output has to be repeated too.
    run_pipeline(pipeline, streams);
    return;
  }
  Choices choices;
  Choices* const outer = variables_.choose_with(&choices);
  const bool was_in_pass = std::exchange(in_pass_, true);
  const Variables::Mark start = variables_.mark();
  run_pipeline(pipeline, streams);
  if (!choices.empty()) {
    Outcomes outcomes{variables_.take_changes(start)};
    for (int pass = 1; choices.advance(); ++pass) {
      if (pass == kMaxPasses) {
        emit(Unknowable{"a command with too many possible values"});
        outcomes.emplace_back();
        break;
      }
      run_pipeline(pipeline, streams);
      outcomes.push_back(variables_.take_changes(start));
    }
    variables_.merge(outcomes);
  }
  in_pass_ = was_in_pass;
  variables_.choose_with(outer);
}

void Evaluator::run_pipeline(const Pipeline& pipeline, Streams streams) {
  if (pipeline.commands.size() == 1) {
    run_command(pipeline.commands[0], streams);
    return;
  }
  const int outer = std::exchange(pipeline_, ++pipelines_);
  std::string piped;
  for (const Command& command : pipeline.commands) {
    const Child child{*this};
    std::string output;
    run_command(command, {&command == pipeline.commands.data() ? streams.input : &piped,
                          &command == &pipeline.commands.back() ? streams.output : &output});
    piped = std::move(output);
  }
  pipeline_ = outer;
}

void Evaluator::run_command(const Command& command, Streams streams) {
  ++commands_run_;
  budget_.work(sizeof(Command));
  const Places::At here{places_, command.source};
  if (command.kind == Command::Kind::simple || command.kind == Command::Kind::declaration) {
    run_simple(command, streams);
  } else if (command.kind == Command::Kind::function) {
    variables_.set(function_key(command.name), Value{{variables_.get_word(kShellIdentity)}, {}, &command});
    defined_functions_.push_back(&command);
  } else {
    const Budget::Level level{budget_};
    Redirected redirected{streams};
    redirect(command, redirected);
    // What a loop or a branch prints is too uncertain to be taken for a file's content.
    const bool is_straight = command.kind == Command::Kind::group || command.kind == Command::Kind::subshell;
    if (redirected.output_file && !is_straight) redirected.streams.output = nullptr;
    run_compound(command, redirected.streams);
    if (redirected.output_file && is_straight)
      files_.write(*redirected.output_file, std::move(redirected.output));
  }
}

void Evaluator::run_compound(const Command& command, Streams streams) {
  switch (command.kind) {
    case Command::Kind::group:
      run(command.bodies[0], streams);
      break;
    case Command::Kind::subshell: {
      const Child child{*this};
      run(command.bodies[0], streams);
      break;
    }
    case Command::Kind::for_each:
      run_for_each(command, streams);
      break;
    case Command::Kind::loop:
      run_loop(command, streams);
      break;
    case Command::Kind::test: {
      std::vector<Word> argv = expand_words(command);
      argv.insert(argv.begin(), literal("[["));
      run_program(argv, streams);
      break;
    }
    default:
      for (const Parts& word : command.words) Expander::pattern(*this, word);
      run_branches(command, streams);
  }
}

/// Runs each branch of an `if` or a `case` from the same state. A loop is a branch that may be skipped.
void Evaluator::run_branches(const Command& command, Streams streams) {
  const auto& bodies = command.bodies;
  const bool has_tests = command.kind != Command::Kind::selection;
  const bool has_default = has_tests ? command.kind == Command::Kind::condition && bodies.size() % 2 == 1
                                     : plain_text(command.words.back()) == "*";
  const Variables::Mark start = variables_.mark();
  Outcomes outcomes;
  std::string printed;
  for (std::size_t i = 0; i < bodies.size(); ++i) {
    if (has_tests && i + 1 < bodies.size()) run(bodies[i++], streams);
    const Variables::Mark tested = variables_.mark();
    std::string output;
    run(bodies[i], {streams.input, streams.output ? &output : nullptr});
    if (!output.empty()) printed = printed.empty() ? output : kUnknownText;
    if (!ends_in_exit(bodies[i])) outcomes.push_back(variables_.changes_since(start));
    variables_.undo(tested);
  }
  print(streams, printed);
  Variables::Changes skipped = variables_.take_changes(start);
  if (!has_default) outcomes.push_back(std::move(skipped));
  variables_.merge(outcomes);
}

/// A second walk, which changes nothing, sees the values that the first leaves for the next round.
void Evaluator::run_loop(const Command& command, Streams streams) {
  for (const Parts& word : command.words) Expander::pattern(*this, word);
  const Variables::Mark start = variables_.mark();
  const Alternatives folder = variables_.alternatives(kWorkingFolder);
  run_branches(command, streams);
  const auto was_replaced = [](const auto& change) {
    const auto is_known_value = [](const ValuePointer& value) {
      return value && is_known(joined(value->items));
    };
    return is_name(change.first) && std::ranges::count_if(change.second, is_known_value) > 1;
  };
  if (std::ranges::none_of(variables_.changes_since(start), was_replaced) || !may_repeat()) return;
  const Child child{*this};
  variables_.set_alternatives(kWorkingFolder, folder);
  run_branches(command, {streams.input});
}

void Evaluator::run_for_each(const Command& command, Streams streams) {
  std::vector<Word> items = expand_words(command);
  const Variables::Mark start = variables_.mark();
  const bool may_be_skipped = items.empty() || !items[0].is_known();
  if (items.empty()) items.push_back(unknown_word());
  for (const Word& item : items) {
    const bool is_cut = &item != items.data() && !may_repeat();
    if (is_name(command.name)) variables_.set(command.name, is_cut ? unknown_word() : item);
    if (is_cut) break;
    run(command.bodies[0], streams);
  }
  if (may_be_skipped) variables_.merge({variables_.take_changes(start), {}});
}

bool Evaluator::may_repeat() {
  if (commands_run_ <= kMaxCommandsRepeated) return true;
  emit(Unknowable{"a loop or a function that repeats too often to follow"});
  return false;
}

}  // namespace blastwall::shell

#include "base/path.hpp"
#include "inspect/code/evaluator.hpp"
#include "inspect/code/functions/functions.hpp"
#include "inspect/shell/words.hpp"

namespace blastwall::code::functions {
namespace {

bool is_from_socket(const Value& value) { return (marks_of(value) & kFromSocket) != 0; }

/// The program and its arguments. Options and callbacks are left out.
Values words_of(const Invocation& call) {
  Values words;
  const auto add = [&words](const Value& word) {
    if (word.is_given() && !word.is(Kind::dict) && !word.is(Kind::function)) words.push_back(word);
  };
  const auto add_all = [&add](const Value& given) {
    std::ranges::for_each(given.is(Kind::list) ? given.cell->items : Values{given}, add);
  };
  add_all(call.role("program"));
  add_all(call.role("args"));
  if (call.setting("named") && words.size() > 1) words.erase(words.begin() + 1);
  if (const Value program = call.argument("executable"); program.is_given() && !words.empty()) {
    if (!call.argument("shell").may_be_true()) words.front() = program;
  }
  for (const Value& word : words) call.heap.budget().allocate(word.text.size());
  return words;
}

Value quoted(Heap& heap, const Value& given) {
  Strings words;
  for (const Value& word : given.is(Kind::list) ? given.cell->items : Values{given}) {
    heap.budget().allocate(word.text.size());
    words.push_back(word.is_textual() || word.is(Kind::number) ? shell::single_quoted(text_of(word))
                                                               : text_of(word));
  }
  return heap.text(blastwall::join(words, " "), marks_of(given));
}

/// The script of a tagged template, whose values are quoted.
Value script_of_template(const Invocation& call) {
  Invocation filling = call;
  for (Value& value : std::span{filling.arguments.positional}.subspan(1)) value = quoted(call.heap, value);
  return fill_template(filling);
}

/// Returns the process, which keeps its script for when it is given input.
Value start(const Invocation& call, const Value& script, const Values& words = {}) {
  const Value variables = call.argument("env");
  const Launch launch{call.argument("cwd"),
                      variables.is_given() ? variables : call.evaluator.environment().variables()};
  const Value input = call.argument("input");
  const Value streams = call.argument("stdin|stdio");
  if (is_from_socket(streams.is(Kind::list) ? elements_of(streams).front() : streams)) {
    call.recorder.join_socket_to_process();
  }
  const Value process = call.heap.object("process_object", text_of(script));
  call.heap.set(*process.cell, "cwd", launch.folder);
  if (words.empty()) {
    call.recorder.run(Language::shell, script, launch);
  } else {
    RunsCode code;
    for (const Value& word : words) code.argv.push_back({text_of(word), {}});
    call.recorder.run(std::move(code), launch);
  }
  if (input.is_given()) {
    Invocation feeding = call;
    feeding.self = process;
    feeding.arguments = {{input}};
    feed_process(feeding);
  }
  return process;
}

/// Whether the words run what a socket received: as the program, or as the script of `sh -c` and the like.
bool runs_received(const Values& words) {
  for (std::size_t i = 0; i < words.size(); ++i) {
    const bool is_code = i == 0 || (i == 2 && has_entry("-c -lc -e /c", words[1].text));
    if (is_code && is_from_socket(words[i]) && text_of(words[i]).starts_with(kUnknownPart)) return true;
  }
  return false;
}

bool is_interpreter(std::string_view script) {
  std::string program{script.substr(0, script.find(' '))};
  std::erase(program, '\'');
  return program.find(kUnknownPart) != kNowhere ||
         has_entry(
             "sh bash dash ash zsh ksh csh fish busybox cmd cmd.exe powershell pwsh python python3 node perl "
             "ruby",
             file_name(program));
}

}  // namespace

Value run_shell(Invocation& call) {
  return start(call, call.arguments.is_template ? script_of_template(call) : call.role("command"));
}

/// `$` runs a shell only as a tag: called, it is jQuery.
Value run_template(Invocation& call) { return call.arguments.is_template ? run_shell(call) : unknown(); }

Value run_program(Invocation& call) {
  if (call.arguments.is_template) return run_shell(call);
  const Values words = words_of(call);
  if (words.empty()) return unknown();
  // A program's name with blanks in it is a command line that lacks `shell`, or that the library splits.
  const bool is_line = words.size() == 1 && (!words[0].is_textual() || words[0].text.find(' ') != kNowhere);
  if (!is_line && !call.argument("shell").may_be_true()) {
    if (runs_received(words)) call.recorder.join_socket_to_process();
    return start(call, quoted(call.heap, call.heap.list(words)), words);
  }
  // Python gives the shell the first word alone. Node joins them, unquoted.
  Value script = words.front();
  for (const Value& word : std::span{words}.subspan(call.is_python() ? words.size() : 1)) {
    script = call.heap.concatenate(call.heap.concatenate(script, lasting_text(" ")), word);
  }
  return start(call, script);
}

Value signal_process(Invocation& call) {
  const Value target = call.arguments.at(0);
  const Value signal = call.arguments.at(1);
  if (!target.is(Kind::number) || (signal.is(Kind::number) && signal.number == 0)) return unknown();
  const std::string name =
      signal.is(Kind::name) ? std::string{signal.text.substr(signal.text.rfind('.') + 1)} : text_of(signal);
  call.recorder.add(Runs{"kill", {{"-" + (signal.is_given() ? name : "TERM"), {}}, {text_of(target), {}}}});
  return unknown();
}

Value feed_process(Invocation& call) {
  const Value input = call.argument("0|input");
  if (is_from_socket(input) && is_interpreter(call.self.text)) call.recorder.join_socket_to_process();
  if (input.is_textual() && input.text != kUnknownText && call.self.text != kUnknownText) {
    call.recorder.run({.code = concat("{ ", call.self.text, "\n} <<< ", shell::single_quoted(input.text))},
                      {entry_of(call.self, "cwd")});
  }
  return unknown();
}

Value duplicate_descriptor(Invocation& call) {
  const Value target = call.argument("1|fd2");
  if (is_from_socket(call.argument("0|fd")) && target.number <= 2) call.recorder.join_socket_to_process();
  return unknown();
}

Value pipe_socket(Invocation& call) {
  const Values stages =
      call.self.is(Kind::object) ? Values{call.self, call.arguments.at(0)} : call.arguments.positional;
  for (std::size_t i = 1; i < stages.size(); ++i) {
    if (is_from_socket(stages[0]) && stages[i].is(Kind::member) && stages[i].text == "stdin") {
      call.recorder.join_socket_to_process();
    }
  }
  return unknown();
}

}  // namespace blastwall::code::functions

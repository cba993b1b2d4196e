#pragma once

#include <optional>
#include <set>
#include <string>
#include <vector>

#include "inspect/shell/eval/known_files.hpp"
#include "inspect/shell/eval/places.hpp"
#include "inspect/shell/eval/variables.hpp"

namespace blastwall::shell {

/// A command's standard input and output, as text that may have unknown parts.
struct Streams {
  const std::string* input = nullptr;  ///< Null if nothing is known of it.
  std::string* output = nullptr;       ///< Null if nothing reads it.
  bool discards_output = false;
  bool reads_file = false;  ///< Its input is redirected from a file.

  bool has_input() const { return input != nullptr || reads_file; }
};

/// What to do with a script that doesn't parse.
enum class OnSyntaxError {
  refuse,
  carry_on,  ///< For text that may not be meant for bash: judge what precedes the mistake.
};

/// Walks a script as bash would, but takes every branch and runs nothing.
class Evaluator {
 public:
  /// What is started while this lives is another process: it changes nothing of the shell's state.
  class Child {
   public:
    explicit Child(Evaluator& shell, bool elevated = false);
    Child(const Child&) = delete;
    Child& operator=(const Child&) = delete;
    ~Child();

   private:
    Evaluator& shell_;
    Variables::Mark mark_;
    std::size_t locals_;
    bool was_elevated_;
  };

  // evaluator.cpp: the state, and the effects found so far.
  Evaluator(std::string_view source, const Surroundings& surroundings, Budget& budget, Effects& effects);
  /// Returns the first syntax error that was not to be passed over.
  std::optional<std::string> finish();
  const Surroundings& surroundings() const { return surroundings_; }
  Budget& budget() { return budget_; }
  Arena& arena() { return arena_; }
  Variables& variables() { return variables_; }
  KnownFiles& files() { return files_; }
  bool is_elevated() const { return elevated_; }
  /// The effect's place is the word that holds `spelt`, or else the current command.
  void emit(Effect effect, std::string_view spelt = "");
  void read_variable(const std::string& name);
  std::string field_separators();
  Word absolute(const Word& path);
  void touch(const Word& path, Access access, bool recursive = false);
  void change_folder(const Word& path);
  void print(Streams streams, std::string_view text);

  // statements.cpp
  void run_source();
  /// Runs text that the script built, in the current shell.
  void run_text(std::string text, Streams streams, OnSyntaxError on_error = OnSyntaxError::refuse);
  /// Runs a substitution, and returns what it prints.
  std::string capture(const List& commands);

  // calls.cpp
  /// Runs the words that the source is made of, with no shell.
  void run_argv(Words argv);
  /// Runs a builtin or a program, never a function.
  void run_program(Words argv, Streams streams);
  /// Notes that what follows runs in a new shell, until the current Child ends.
  void enter_new_shell();
  /// Puts the variable back when the current function returns.
  void make_local(std::string_view name);

 private:
  using Outcomes = std::vector<Variables::Changes>;
  using Saved = std::vector<std::pair<std::string, Alternatives>>;

  /// A command's streams after its redirections.
  struct Redirected {
    Streams streams;
    std::string input;
    std::string output;
    std::optional<Word> output_file;
  };

  // statements.cpp
  void run(const List& list, Streams streams);
  void run_chain(std::span<const Pipeline> chain, Streams streams);
  void run_passes(const Pipeline& pipeline, Streams streams);
  void run_pipeline(const Pipeline& pipeline, Streams streams);
  void run_command(const Command& command, Streams streams);
  void run_compound(const Command& command, Streams streams);
  void run_branches(const Command& command, Streams streams);
  void run_loop(const Command& command, Streams streams);
  void run_for_each(const Command& command, Streams streams);
  bool may_repeat();

  // calls.cpp
  void run_simple(const Command& command, Streams streams);
  /// `spellings` gets the source of each word, for a simple command.
  std::vector<Word> expand_words(const Command& command, std::vector<std::string_view>* spellings = nullptr);
  bool is_local(const Word& program);
  void assign(const Assignment& assignment);
  void declare(const Command& command, std::vector<Word>& argv);
  void dispatch(Words argv, Streams streams);
  void call(const Command& function, Words args, Streams streams);
  void restore(Saved& saved, std::size_t keep);

  // redirections.cpp
  void redirect(const Command& command, Redirected& redirected);
  void redirect_file(const Redirection& redirection, const Word& target, Redirected& redirected);

  const Surroundings& surroundings_;
  Budget& budget_;
  Arena arena_;
  Variables variables_{budget_};
  KnownFiles files_;
  Effects& effects_;
  Places places_;
  std::optional<std::string> syntax_error_;
  std::set<std::string> variables_read_;
  std::vector<const Command*> defined_functions_;
  std::set<const Command*> called_functions_;
  std::vector<const Command*> active_functions_;
  Strings active_aliases_;
  Saved locals_;
  std::size_t commands_run_ = 0;
  int pipelines_ = 0;
  int pipeline_ = 0;
  bool elevated_ = false;
  bool in_pass_ = false;
};

}  // namespace blastwall::shell

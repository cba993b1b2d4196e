#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "inspect/shell/eval/evaluator.hpp"

namespace blastwall::shell {

/// A builtin or a program, with its expanded arguments.
struct Invocation {
  Evaluator& shell;
  std::string_view program;  ///< The file name alone.
  const Word& path;          ///< The program as it was named.
  Words args;
  Streams streams;
  bool sends = false;  ///< Its connections carry a body or a file.

  Invocation with(Words other_args) const { return {shell, program, path, other_args, streams, sends}; }
  Invocation sending(bool uploads) const { return {shell, program, path, args, streams, uploads}; }
};

/// Records what an invocation does, and prints what can be known of its output.
void describe(const Invocation& call);

// Each of these knows one family of programs, and returns false for any other. The first four also print.
bool describe_builtin(const Invocation& call);
bool describe_wrapper(const Invocation& call);
bool describe_shell(const Invocation& call);
bool describe_batch(const Invocation& call);
bool describe_interpreter(const Invocation& call);
bool describe_database_client(const Invocation& call);
bool describe_network_client(const Invocation& call);
bool describe_git(const Invocation& call);
bool describe_copier(const Invocation& call);
bool describe_archiver(const Invocation& call);
bool describe_file_program(const Invocation& call);

/// What a program prints, where that follows from its arguments and input.
[[nodiscard]] std::optional<std::string> known_output(const Invocation& call);
[[nodiscard]] std::string format_like_printf(Words args, Budget& budget);

/// `python3.12` is python, and `tsx@4` is tsx.
[[nodiscard]] std::string_view without_version(std::string_view program);
/// For a program that no table knows: takes the arguments that are plainly paths as read.
void read_plain_paths(Evaluator& shell, Words args);
/// Connects to a URL or a `host:port`, or touches the path of a file: URL.
void connect(const Invocation& call, std::string_view address, Access access = Access::read);
/// Runs text as `sh -c` would.
void run_in_new_shell(Evaluator& shell, std::string text, Streams streams,
                      OnSyntaxError on_error = OnSyntaxError::refuse);
/// Yields code of another language, with what it inherits from the shell. Null stands for unknown code.
void run_code(const Invocation& call, const std::string* text, RunsCode code);
/// Finds what can plainly be seen in a program of awk, Perl, Ruby or PHP: commands, files and sockets.
void read_one_liner(const Invocation& call, std::string_view language, std::string_view code);
/// Finds the commands and files in a script of sed.
void read_sed_script(const Invocation& call, std::string_view script);
/// Whether a pattern of file names matches only source code and documents, as `*.py` does.
[[nodiscard]] bool selects_source_files(std::string_view pattern);
/// If the program is a script that the command itself wrote, runs its text.
void run_known_script(const Invocation& call);
/// The text of a script file, or of standard input if the path names that. Null if unknown.
[[nodiscard]] const std::string* content_of(const Invocation& call, const Word& path);

/// A row of a table that gives programs a function of their own.
struct Handler {
  WordList programs;
  void (*describe)(const Invocation&);
};

/// The first row whose `programs` lists this one, or null.
template <class Table>
[[nodiscard]] const Table::value_type* find_row(const Table& table, std::string_view program) {
  for (const auto& row : table) {
    if (has_entry(row.programs, program)) return &row;
  }
  return nullptr;
}

template <class Table>
bool run_handler(const Table& table, const Invocation& call) {
  const Handler* handler = find_row(table, call.program);
  if (handler) handler->describe(call);
  return handler != nullptr;
}

}  // namespace blastwall::shell

#pragma once

#include <string>
#include <variant>

#include "base/error.hpp"
#include "base/text.hpp"
#include "inspect/call.hpp"
#include "inspect/languages.hpp"

namespace blastwall {

struct ShellCommand {
  std::string text;
};

struct Code {
  Language language = Language::python;
  std::string text;
  /// The file that it was read from, absolute. The program sees `text` there, so what runs is what was
  /// judged. If this is empty, the interpreter reads the text from its standard input.
  std::string path;
  Strings args;
};

/// What `exec` can run.
using Program = std::variant<Strings, ShellCommand, Code>;

/// The text as one word of a POSIX shell, quoted only if it must be.
[[nodiscard]] std::string shell_word(std::string_view text);

/// The call by which the gate judges a program. Fails past the limits of a call.
[[nodiscard]] Result<Call> call_of(const Program& program, const std::string& cwd);
/// Fails for a language that has no interpreter. Code from a file has that file's path as the first argument.
[[nodiscard]] Result<Strings> argv_of(const Program& program);
/// A shell command that first enters `folder`, unless that is empty, and runs `prelude`. Other programs stay
/// as they are.
[[nodiscard]] Program with_prelude(const Program& program, const std::string& folder,
                                   std::string_view prelude);
[[nodiscard]] bool downloads_what_it_runs(std::string_view program);

}  // namespace blastwall

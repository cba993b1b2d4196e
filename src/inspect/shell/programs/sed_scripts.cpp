// The commands of sed that reach beyond its input: e, r and w.

#include "inspect/shell/programs/programs.hpp"

namespace blastwall::shell {
namespace {

class SedScript {
 public:
  SedScript(Evaluator& shell, std::string_view script) : shell_{shell}, rest_{script} {}

  void read() {
    while (!rest_.empty()) {
      const char command = take();
      if (command == '/') {
        take_until('/', true);
      } else if (command == '\\') {
        take_until(take(), true);
      } else if (command == 's' || command == 'y') {
        read_substitution();
      } else if (command == 'e') {
        run(take_until('\n'));
      } else if (has("rRwW", command)) {
        shell_.touch(literal(trim(take_until('\n'))), has("rR", command) ? Access::read : Access::write);
      } else if (has("aic#", command)) {
        take_until('\n');
      } else if (has(":btT", command)) {
        rest_.remove_prefix(std::min(rest_.find_first_of(";\n"), rest_.size()));
      } else if (command == kUnknownPart && !rest_.empty() && !has("pd,;", rest_[0])) {
        return;  // It may have opened anything.
      }
    }
  }

 private:
  char take() {
    if (rest_.empty()) return '\n';
    const char c = rest_[0];
    rest_.remove_prefix(1);
    return c;
  }

  std::string_view take_until(char closer, bool is_pattern = false) {
    std::size_t end = 0;
    bool in_brackets = false;
    for (; end < rest_.size() && (rest_[end] != closer || in_brackets); ++end) {
      if (is_pattern && has("[]", rest_[end])) in_brackets = rest_[end] == '[';
      if (rest_[end] == '\\') ++end;
    }
    const std::string_view text = rest_.substr(0, end);
    rest_.remove_prefix(std::min(end + 1, rest_.size()));
    return text;
  }

  void read_substitution() {
    const char delimiter = take();
    const std::string_view pattern = take_until(delimiter, true);
    const std::string_view replacement = take_until(delimiter);
    const std::string_view flags = rest_.substr(0, rest_.find_first_not_of("gpiImMe0123456789"));
    rest_.remove_prefix(flags.size());
    if (!has(flags, 'e')) return;
    // The line is run: the replacement, with unknown text for what it keeps of the input.
    std::string line{pattern.starts_with('^') || pattern.starts_with(".*") ? "" : kUnknownText};
    for (std::size_t i = 0; i < replacement.size(); ++i) {
      const bool is_escaped = replacement[i] == '\\' && i + 1 < replacement.size();
      const char c = replacement[is_escaped ? ++i : i];
      const bool is_from_input = is_escaped ? is_digit(c) : c == '&';
      line += is_from_input ? kUnknownPart : c;
    }
    run(pattern.ends_with(".*") ? line : line + kUnknownPart);
  }

  void run(std::string_view command) {
    run_in_new_shell(shell_, std::string{trim(command).empty() ? kUnknownText : command}, {},
                     OnSyntaxError::carry_on);
  }

  Evaluator& shell_;
  std::string_view rest_;
};

}  // namespace

void read_sed_script(const Invocation& call, std::string_view script) {
  call.shell.budget().work(script.size());
  SedScript{call.shell, script}.read();
}

}  // namespace blastwall::shell

#include "inspect/program.hpp"

#include "base/encoding.hpp"
#include "base/files.hpp"
#include "base/limits.hpp"
#include "base/path.hpp"

namespace blastwall {
namespace {

Result<> check_limits(std::span<const std::string> texts) {
  std::size_t size = 0;
  for (const std::string& text : texts) {
    if (text.find('\0') != std::string::npos) return fail(kHoldsNul);
    size += text.size();
  }
  if (size > kMaxCallBytes) return call_too_large();
  return {};
}

Result<Strings> fitting(Strings argv) {
  constexpr std::size_t kLongestWord = (std::size_t{128} << 10U) - 1;
  if (std::ranges::all_of(argv, [](const std::string& word) { return word.size() <= kLongestWord; }))
    return argv;
  return fail(
      "a command or an argument must be shorter than Linux's limit of 128 KiB; split it, or put it in a "
      "file");
}

}  // namespace

std::string shell_word(std::string_view text) {
  constexpr std::string_view kPlain = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-./:,+";
  if (!text.empty() && text.find_first_not_of(kPlain) == std::string_view::npos) return std::string{text};
  std::string word = "'";
  // No backslash: Codex wouldn't split such a line, and so wouldn't hold it to its user's rules.
  for (const char letter : text) word += letter == '\'' ? R"('"'"')" : std::string_view{&letter, 1};
  return word + "'";
}

Result<Call> call_of(const Program& program, const std::string& cwd) {
  if (const auto* argv = std::get_if<Strings>(&program)) {
    BW_CHECK(check_limits(*argv));
    return Call{kCommandTool, {{"command", *argv}, {"cwd", cwd}}};
  }
  const auto* code = std::get_if<Code>(&program);
  const std::string& text = code != nullptr ? code->text : std::get<ShellCommand>(program).text;
  BW_CHECK(check_limits({&text, 1}));
  const LanguageRow& row = row_of(code != nullptr ? code->language : Language::shell);
  Call call{std::string{row.tool}, {{row.argument, text}}};
  if (row.language != Language::sql) call.args["cwd"] = cwd;
  return call;
}

Result<Strings> argv_of(const Program& program) {
  if (const auto* command = std::get_if<ShellCommand>(&program))
    return fitting({exists("/bin/bash") ? "/bin/bash" : "bash", "-c", "--", command->text, "bash"});
  if (const auto* argv = std::get_if<Strings>(&program)) {
    if (argv->empty()) return fail("there is no program to run");
    return fitting(*argv);
  }
  const Code& code = std::get<Code>(program);
  const std::string_view interpreter = row_of(code.language).interpreter;
  if (interpreter.empty())
    return fail(concat("only ", runnable_languages("and"), " can be run as code; run ",
                       name_of(code.language), " with -c"));
  Strings argv{std::string{interpreter}, code.path.empty() ? "-" : resolve_path(code.path)};
  argv.insert(argv.end(), code.args.begin(), code.args.end());
  return fitting(std::move(argv));
}

/// All on the command's first line, so that the shell's messages name the right lines.
Program with_prelude(const Program& program, const std::string& folder, std::string_view prelude) {
  const auto* command = std::get_if<ShellCommand>(&program);
  if (command == nullptr) return program;
  return ShellCommand{concat(folder.empty() ? "" : concat("cd ", shell_word(folder), " || exit 125; "),
                             prelude, command->text)};
}

bool downloads_what_it_runs(std::string_view program) {
  return is_one_of(file_name(program), {"npx", "uvx", "pipx", "pnpx", "bunx", "uv"});
}

}  // namespace blastwall

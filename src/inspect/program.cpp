#include "inspect/program.hpp"

#include "base/encoding.hpp"
#include "base/files.hpp"
#include "base/limits.hpp"
#include "base/path.hpp"

namespace blastwall {
namespace {

/// In the order of Language. The first of each is also the name of its tool.
constexpr auto kLanguageNames = std::to_array<std::string_view>(
    {"shell bash sh", "python python3 py", "javascript js node", "typescript ts", "sql"});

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

std::string_view name_of(Language language) {
  return split(kLanguageNames.at(static_cast<std::size_t>(language)), ' ').front();
}

Result<Language> language_named(std::string_view name) {
  for (std::size_t index = 0; index < kLanguageNames.size(); ++index) {
    if (contains(split(kLanguageNames[index], ' '), lowercase(name))) return static_cast<Language>(index);
  }
  return fail(concat("there is no language \"", shorten(name, 80),
                     "\"; expected shell, python, javascript, typescript or sql"));
}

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
    return Call{"bash", {{"command", *argv}, {"cwd", cwd}}};
  }
  const auto* code = std::get_if<Code>(&program);
  const std::string& text = code != nullptr ? code->text : std::get<ShellCommand>(program).text;
  BW_CHECK(check_limits({&text, 1}));
  if (code == nullptr || code->language == Language::shell)
    return Call{"bash", {{"command", text}, {"cwd", cwd}}};
  if (code->language == Language::sql) return Call{"sql", {{"query", text}}};
  return Call{std::string{name_of(code->language)}, {{"code", text}, {"cwd", cwd}}};
}

Result<Strings> argv_of(const Program& program) {
  if (const auto* command = std::get_if<ShellCommand>(&program))
    return fitting({exists("/bin/bash") ? "/bin/bash" : "bash", "-c", "--", command->text, "bash"});
  if (const auto* argv = std::get_if<Strings>(&program)) {
    if (argv->empty()) return fail("there is no program to run");
    return fitting(*argv);
  }
  const Code& code = std::get<Code>(program);
  if (code.language != Language::python && code.language != Language::javascript)
    return fail(
        concat("only python and javascript can be run as code; run ", name_of(code.language), " with -c"));
  Strings argv{code.language == Language::python ? "python3" : "node",
               code.path.empty() ? "-" : resolve_path(code.path)};
  argv.insert(argv.end(), code.args.begin(), code.args.end());
  return fitting(std::move(argv));
}

}  // namespace blastwall

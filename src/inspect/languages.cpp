#include "inspect/languages.hpp"

#include "inspect/javascript/javascript.hpp"
#include "inspect/python/python.hpp"
#include "inspect/shell/shell.hpp"
#include "inspect/sql/sql.hpp"

namespace blastwall {
namespace {

/// Node and the tools built on it take TypeScript too.
std::optional<std::string> inspect_either_script(const RunsCode& code, const Surroundings& surroundings,
                                                 Budget& budget, Effects& effects) {
  auto error = inspect_javascript(code.code, code.language, surroundings, budget, effects);
  if (!error || code.language == Language::typescript) return error;
  Effects typed;
  if (inspect_javascript(code.code, Language::typescript, surroundings, budget, typed)) return error;
  effects = std::move(typed);
  return std::nullopt;
}

std::optional<std::string> inspect_command(const RunsCode& code, const Surroundings& surroundings,
                                           Budget& budget, Effects& effects) {
  return code.argv.empty() ? inspect_shell(code.code, surroundings, budget, effects)
                           : inspect_argv(code.argv, surroundings, budget, effects);
}

constexpr auto kLanguageRows = std::to_array<LanguageRow>({
    {Language::shell, "shell bash sh", kCommandTool, "command", "", inspect_command},
    {Language::python, "python python3 py", "python", "code", "python3",
     [](const RunsCode& code, const Surroundings& around, Budget& budget, Effects& effects) {
       return inspect_python(code.code, around, budget, effects);
     }},
    {Language::javascript, "javascript js node", "javascript", "code", "node", inspect_either_script},
    {Language::typescript, "typescript ts", "typescript", "code", "", inspect_either_script},
    {Language::sql, "sql", "sql", "query", "",
     [](const RunsCode& code, const Surroundings& around, Budget& budget, Effects& effects) {
       return inspect_sql(code.code, code.dialect, around, budget, effects);
     }},
});

std::string listed_names(bool only_runnable, std::string_view conjunction) {
  Strings names;
  for (const LanguageRow& row : kLanguageRows) {
    if (!only_runnable || !row.interpreter.empty()) names.emplace_back(name_of(row.language));
  }
  return in_prose(names, conjunction);
}

}  // namespace

const LanguageRow& row_of(Language language) {
  return *std::ranges::find(kLanguageRows, language, &LanguageRow::language);
}

std::string_view name_of(Language language) { return split(row_of(language).names, ' ').front(); }

Result<Language> language_named(std::string_view name) {
  for (const LanguageRow& row : kLanguageRows) {
    if (contains(split(row.names, ' '), lowercase(name))) return row.language;
  }
  return fail(
      concat("there is no language \"", shorten(name, 80), "\"; expected ", listed_names(false, "or")));
}

std::string runnable_languages(std::string_view conjunction) { return listed_names(true, conjunction); }

}  // namespace blastwall

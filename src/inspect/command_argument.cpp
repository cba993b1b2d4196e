#include "inspect/command_argument.hpp"

#include <iterator>

#include "base/clock.hpp"
#include "base/limits.hpp"
#include "base/text.hpp"
#include "inspect/shell/shell.hpp"

namespace blastwall {
namespace {

void append(Effects& effects, Effects more) { std::ranges::move(more, std::back_inserter(effects)); }

Result<Strings> words_of(const Json& array) {
  Strings words;
  for (const Json& word : array) {
    if (!word.is_string() && !word.is_number()) return fail("the command's array holds more than strings");
    words.push_back(word.is_string() ? word.get<std::string>() : word.dump());
  }
  return words;
}

std::string in_quotes(std::string_view word) {
  std::string text = "'";
  for (const char c : word) text += c == '\'' ? std::string{"'\\''"} : std::string{c};
  return text + "'";
}

/// Text that has passed a limit has too much syntax in it to be a sentence.
bool could_be_prose(std::string_view text) {
  constexpr std::size_t kLongestProse = 8192;
  const auto is_syntax = [](char c) {
    return std::string_view{"(){}`$;|&"}.find(c) != std::string_view::npos;
  };
  return text.size() <= kLongestProse && std::ranges::count_if(text, is_syntax) < kMaxDepth / 4;
}

Result<Effects> inspect_script(std::string_view script, bool may_be_prose, const Surroundings& surroundings) {
  auto whole = inspect_shell(script, surroundings);
  if (whole || !may_be_prose || !could_be_prose(script)) return whole;
  // A shell would still run the lines before the one that doesn't parse.
  Effects effects;
  for (const std::string_view line : split(script, '\n')) {
    append(effects, inspect_shell(line, surroundings).value_or(Effects{}));
  }
  return effects;
}

Result<Effects> inspect_array(const CommandArgument& command, const Strings& further,
                              const Surroundings& surroundings) {
  BW_TRY(Strings words, words_of(command.value));
  if (words.empty()) return fail("the command is an empty array");
  const bool could_be_argv =
      !command.may_be_list || words.front().find_first_of(" \t\n") == std::string::npos;
  Effects effects;
  if (command.may_be_list) {
    const auto deadline = Clock::now() + kInspectionDeadline;
    for (const std::string& script : words) {
      if (Clock::now() > deadline) return fail("the commands take too long to read");
      BW_TRY(Effects more, inspect_script(script, command.may_be_prose || could_be_argv, surroundings));
      append(effects, std::move(more));
    }
  }
  if (could_be_argv) {
    words.insert(words.end(), further.begin(), further.end());
    BW_TRY(Effects more, inspect_argv(words, surroundings));
    append(effects, std::move(more));
  }
  return effects;
}

}  // namespace

Result<Effects> inspect_command(const CommandArgument& command, const Surroundings& surroundings) {
  Strings further;
  if (command.arguments != nullptr) {
    auto words = words_of(*command.arguments);
    if (!words && !command.may_be_prose) return tl::unexpected(words.error());
    further = std::move(words).value_or(Strings{});
  }
  if (command.value.is_array()) return inspect_array(command, further, surroundings);
  std::string script = command.value.get<std::string>();
  for (const std::string& word : further) script += concat(" ", in_quotes(word));
  return inspect_script(script, command.may_be_prose, surroundings);
}

}  // namespace blastwall

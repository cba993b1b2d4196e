#include "inspect/command_argument.hpp"

#include "base/limits.hpp"
#include "base/text.hpp"
#include "inspect/shell/words.hpp"

namespace blastwall {
namespace {

Result<Strings> words_of(const Json& array) {
  Strings words;
  for (const Json& word : array) {
    if (!word.is_string() && !word.is_number()) return fail("the command's array holds more than strings");
    words.push_back(word.is_string() ? word.get<std::string>() : word.dump());
  }
  return words;
}

bool could_be_prose(std::string_view text) {
  constexpr std::size_t kLongestProse = 8192;
  const auto is_syntax = [](char c) { return shell::has("(){}`$;|&", c); };
  return text.size() <= kLongestProse && std::ranges::count_if(text, is_syntax) < kMaxDepth / 4;
}

Result<> as_result(const std::optional<std::string>& syntax_error) {
  if (syntax_error) return fail(concat("the shell command doesn't parse: ", *syntax_error));
  return {};
}

Result<> read_script(std::string script, bool may_be_prose, const std::string& cwd, CodeReader& reader) {
  const RunsCode whole{.code = std::move(script), .cwd = cwd};
  if (!may_be_prose || !could_be_prose(whole.code) || reader.parses(whole))
    return as_result(reader.read(whole));
  // A shell would still run the lines that parse.
  for (const std::string_view text : split(whole.code, '\n')) {
    const RunsCode line{.code = std::string{text}, .cwd = cwd};
    if (reader.parses(line)) reader.read(line);
  }
  return {};
}

Result<> read_array(const CommandArgument& command, const Strings& further, CodeReader& reader) {
  BW_TRY(Strings words, words_of(command.value));
  if (words.empty()) return fail("the command is an empty array");
  const bool could_be_argv =
      !command.may_be_list || words.front().find_first_of(" \t\n") == std::string::npos;
  if (command.may_be_list) {
    for (const std::string& script : words) {
      BW_CHECK(read_script(script, command.may_be_prose || could_be_argv, command.cwd, reader));
    }
  }
  if (!could_be_argv) return {};
  words.insert(words.end(), further.begin(), further.end());
  RunsCode program{.cwd = command.cwd};
  for (std::string& word : words) program.argv.push_back({std::move(word), {}});
  return as_result(reader.read(program));
}

}  // namespace

Result<> read_command(const CommandArgument& command, CodeReader& reader) {
  Strings further;
  if (command.arguments != nullptr) {
    auto words = words_of(*command.arguments);
    if (!words && !command.may_be_prose) return tl::unexpected(words.error());
    further = std::move(words).value_or(Strings{});
  }
  if (command.value.is_array()) return read_array(command, further, reader);
  std::string script = command.value.get<std::string>();
  for (const std::string& word : further) script += concat(" ", shell::single_quoted(word));
  return read_script(std::move(script), command.may_be_prose, command.cwd, reader);
}

}  // namespace blastwall

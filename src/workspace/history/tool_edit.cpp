#include "workspace/history/tool_edit.hpp"

#include "base/text.hpp"

namespace blastwall::history {
namespace {

bool is_word_byte(unsigned char byte) { return std::isalnum(byte) != 0; }

/// Tools adjust line ends and indents. opencode also runs a formatter, which changes quotes and commas.
std::string essence_of(std::string text, bool is_formatted) {
  std::erase_if(
      text, [&](unsigned char byte) { return is_formatted ? !is_word_byte(byte) : std::isspace(byte) != 0; });
  return text;
}

/// False if the old text isn't there word for word, so that the tool has guessed at its place.
bool replace_in(std::string& text, const Json& edit) {
  const auto field = [&](std::string_view age) {
    return concat(text_at(edit, concat(age, "_string")), text_at(edit, concat(age, "String")),
                  text_at(edit, concat(age, "_str")));
  };
  const std::string old_text = field("old");
  const std::string new_text = field("new");
  if (old_text.empty() || text.find(old_text) == kNowhere) return false;
  // A tool that is to replace one place refuses a text that has several.
  std::string result;
  std::size_t from = 0;
  for (std::size_t at = 0; (at = text.find(old_text, from)) != kNowhere; from = at + old_text.size())
    result.append(text, from, at - from).append(new_text);
  text = result.append(text, from);
  return true;
}

bool goes_beyond_replacing(const Json& args, const Texts& file) {
  const Json& listed = member_at(args, "edits");
  std::string expected = file.before;
  std::erase(expected, '\r');
  bool is_formatted = false;
  for (const Json& edit : listed.is_array() ? listed : Json::array({args})) {
    if (!replace_in(expected, edit)) return false;
    is_formatted |= edit.contains("oldString");
  }
  return essence_of(expected, is_formatted) != essence_of(file.after, is_formatted);
}

/// Wherever a patch's lines land, the files gain the letters of those it adds, and lose those it removes.
bool goes_beyond_patch(std::string_view patch, const std::vector<Texts>& files) {
  std::array<std::int64_t, 256> surplus{};
  const auto count = [&](std::string_view text, int sign) {
    for (const unsigned char byte : text) surplus.at(byte) += is_word_byte(byte) ? sign : 0;
  };
  // The patch doesn't hold the lines of a file that it removes or writes over.
  if (!trim(patch).starts_with("*** Begin Patch") || patch.find("*** Delete File:") != kNowhere ||
      patch.find("*** Add File:") != kNowhere)
    return false;
  for (const std::string_view line : split(patch, '\n')) {
    if (line.starts_with('+') || line.starts_with('-')) count(line, line[0] == '+' ? -1 : 1);
  }
  for (const Texts& file : files) {
    count(file.after, 1);
    count(file.before, -1);
  }
  return std::ranges::any_of(surplus, [](std::int64_t number) { return number != 0; });
}

}  // namespace

bool goes_beyond_edit(const Json& args, const std::vector<Texts>& files) {
  if (const std::string& patch = text_at(args, "patch"); !patch.empty())
    return goes_beyond_patch(patch, files);
  return files.size() == 1 && goes_beyond_replacing(args, files[0]);
}

}  // namespace blastwall::history

#include "inspect/call_summary.hpp"

#include "inspect/argument_roles.hpp"
#include "inspect/names.hpp"
#include "inspect/program.hpp"
#include "inspect/tool_kinds.hpp"

namespace blastwall {
namespace {

constexpr std::size_t kBytesOfAbridgedArgs = std::size_t{16} << 10U;
constexpr std::size_t kLongestSummary = 2000;

class Abridger {
 public:
  explicit Abridger(Tool tool) : tool_{std::move(tool)} {}

  Json abridge(const Json& value, std::string_view key) {
    spend(1);
    if (const auto* text = value.get_ptr<const std::string*>()) {
      if (is_content(key)) return concat("(", counted(text->size(), "byte"), ")");
      return kept_of(*text);
    }
    if (!value.is_structured()) return value;
    Json kept(value.type());
    for (auto item = value.begin(); item != value.end() && left_ > 0; ++item) {
      if (value.is_array()) {
        kept.push_back(abridge(*item, key));
      } else {
        const std::string name = kept_of(item.key());
        kept[name] = abridge(*item, name);
      }
    }
    return kept;
  }

 private:
  void spend(std::size_t bytes) { left_ -= std::min(left_, bytes); }

  std::string kept_of(std::string_view text) {
    std::string kept = shorten(text, left_);
    spend(text.size());
    return kept;
  }

  bool is_content(std::string_view key) const {
    if (tool_.kind != ToolKind::file_write && tool_.kind != ToolKind::unknown) return false;
    const std::string name = snake_case(key);
    const Role role = role_of(name);
    if (tool_.kind == ToolKind::unknown)
      return role == Role::content || role == Role::patch || (role == Role::data && name.starts_with("old_"));
    if (role == Role::command) return !tool_.is_editor;
    return !contains(std::array{Role::working_folder, Role::path, Role::likely_path, Role::possible_path},
                     role);
  }

  Tool tool_;
  std::size_t left_ = kBytesOfAbridgedArgs;
};

/// Empty unless it is a text or a list of words.
std::string as_command_line(const Json& value) {
  if (!value.is_array()) return text_at(value);
  Strings words;
  for (const Json& word : value) {
    if (!word.is_string()) return {};
    words.push_back(shell_word(text_at(word)));
  }
  return join(words, " ");
}

/// Null if another argument may matter as much.
const Json* sole_command_in(const Json& args) {
  const Json* command = nullptr;
  for (auto item = args.begin(); args.is_object() && item != args.end(); ++item) {
    if (is_one_of(item.key(), {"cwd", "workdir", "description"}) || item->is_number() || item->is_boolean())
      continue;
    if (command != nullptr || !is_one_of(item.key(), {"command", "cmd", "code", "query"})) return nullptr;
    command = &*item;
  }
  return command;
}

}  // namespace

Json abridged_args(const Call& call, const std::map<std::string, std::string>& declared) {
  return Abridger{identify_tool(call.tool, text_at(call.args, "command"), declared)}.abridge(call.args, "");
}

std::string summary_of_args(const Json& args) {
  const Json* command = sole_command_in(args);
  const std::string line = command != nullptr ? as_command_line(*command) : "";
  return shorten(line.empty() ? to_line(args) : line, kLongestSummary);
}

}  // namespace blastwall

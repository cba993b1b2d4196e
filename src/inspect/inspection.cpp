#include "inspect/inspection.hpp"

#include "base/limits.hpp"
#include "base/path.hpp"
#include "inspect/argument_roles.hpp"
#include "inspect/code_arguments.hpp"
#include "inspect/command_argument.hpp"
#include "inspect/file_patterns.hpp"
#include "inspect/names.hpp"
#include "inspect/patch.hpp"
#include "inspect/url.hpp"

namespace blastwall {
namespace {

/// A call may come from a program, and so may not have been through parse_json.
Result<> check_limits(const Json& value, int depth, std::size_t& bytes) {
  const std::string_view text = text_at(value);
  bytes += text.size();
  if (depth > kMaxDepth) return fail(concat("the arguments nest deeper than ", std::to_string(kMaxDepth)));
  if (bytes > kMaxCallBytes)
    return fail(concat("the call is over ", std::to_string(kMaxCallBytes >> 20U), " MiB"));
  if (text.find('\0') != kNowhere) return fail("an argument holds a NUL");
  if (!value.is_structured()) return {};
  for (const Json& element : value) BW_CHECK(check_limits(element, depth + 1, bytes));
  return {};
}

/// Many tools expand the home folder in a path, as a shell would.
std::string absolute_path(std::string_view path, const Surroundings& surroundings) {
  const std::string_view first = path.substr(0, path.find('/'));
  const std::string_view rest = path.substr(first.size());
  if (is_one_of(first, {"~", "$HOME", "${HOME}"})) return concat(surroundings.home, rest);
  if (first == "~root") return concat("/root", rest);
  if (first.starts_with('~') && !rest.empty()) return concat("/home/", first.substr(1), rest);
  return join_path(surroundings.cwd, path);
}

bool starts_as_path(std::string_view text) {
  return text.find('\n') == kNowhere && is_listed(text, "/* ~ ~*/* .. ./* ../* $HOME/* ${HOME}/*");
}

std::string pointer_step(std::string_view key) {
  std::string step = "/";
  for (const char c : key) {
    if (c == '~' || c == '/') {
      step += c == '~' ? "~0" : "~1";
    } else {
      step += c;
    }
  }
  return step;
}

/// One string among the arguments.
struct Argument {
  std::string_view name;  ///< In snake case. An array's elements have the array's name.
  Role role;
  const Surroundings& surroundings;
};

class Inspector {
 public:
  Inspector(const Tool& tool, const std::string& home, std::size_t call_bytes)
      : tool_{tool}, reader_{found_, home} {
    reader_.budget().hold_call(call_bytes);
  }

  Result<Inspection> inspect(const Json& args, const Surroundings& surroundings) && {
    if (args.is_object()) BW_CHECK(read_object(args, surroundings));
    if (tool_.kind == ToolKind::shell && commands_.empty()) {
      return fail("a shell call needs a `command` that is a string or an array of strings");
    }
    read_own_code();
    for (const CommandArgument& command : commands_) BW_CHECK(read_command(command, reader_));
    if (tool_.kind == ToolKind::file_read && tool_.recursive && !has_path_) {
      add(Touches{{surroundings.cwd, {}}, tool_.access, true, "/path"});
    }
    if (has_listed_word(concat(tool_.server, "_", tool_.name), "iam")) add(Invokes{"iam", tool_.name});
    if (has_path_ && tool_.access == Access::write) found_.declared_bytes = content_bytes_;
    return std::move(found_);
  }

 private:
  bool is_code_tool() const { return is_code_kind(tool_.kind); }
  bool is_file_tool() const {
    return tool_.kind == ToolKind::file_read || tool_.kind == ToolKind::file_write;
  }
  void add(Effect effect) { found_.effects.push_back(std::move(effect)); }

  /// A long name or folder is repeated in every effect beneath it, so effects can outgrow the call.
  Result<> check_budget() {
    if (effect_bytes_ > 4 * kMaxCallBytes) return fail("the arguments name too many paths");
    if (reader_.budget().is_past_deadline()) return fail("the arguments take too long to read");
    return {};
  }

  Role role_in(std::string_view name) const {
    const Role role = role_of(name);
    if (role == Role::command && (tool_.is_editor || is_code_tool())) return Role::data;
    if (name == "pattern" && tool_.name == "glob") return Role::possible_path;
    // A tool that only reads a file has no text to take but its name.
    const bool only_reads =
        tool_.kind == ToolKind::file_read && tool_.access == Access::read && !tool_.recursive;
    return role == Role::data && only_reads && !tool_.is_editor ? Role::possible_path : role;
  }

  Result<> read_object(const Json& object, Surroundings surroundings) {
    effect_bytes_ += surroundings.cwd.size();
    Invokes invokes;
    for (const auto& [key, value] : object.items()) {
      if (!value.is_string()) continue;
      const std::string name = snake_case(key);
      const Role role = role_of(name);
      const bool is_folder = tool_.kind == ToolKind::shell && is_listed(name, "dir directory dir_path");
      if (role == Role::working_folder || is_folder)
        surroundings.cwd = absolute_path(text_at(value), surroundings);
      if (role == Role::service) invokes.service = text_at(value);
      if (role == Role::action && (invokes.action.empty() || name != "method"))
        invokes.action = text_at(value);
    }
    if (!invokes.action.empty()) add(std::move(invokes));
    for (const auto& [key, value] : object.items()) {
      const std::string name = snake_case(key);
      const auto code = as_code(tool_, object, name, value, reader_.budget());
      if (code && code->language != Language::shell) {
        take_code(value, *code, surroundings.cwd);
        continue;
      }
      const Argument argument{name, code ? Role::command : role_in(name), surroundings};
      const std::size_t parent_size = pointer_.size();
      pointer_ += pointer_step(key);
      const bool is_command = argument.role == Role::command && holds_command(value);
      BW_CHECK(is_command ? take_command(value, argument, object) : read_value(value, argument));
      pointer_.resize(parent_size);
    }
    return {};
  }

  bool holds_command(const Json& value) const {
    if (!value.is_array()) return value.is_string();
    return tool_.kind == ToolKind::shell ||
           (!value.empty() && std::ranges::all_of(value, [](const Json& word) {
             return word.is_string() || word.is_number();
           }));
  }

  Result<> read_value(const Json& value, const Argument& argument) {
    BW_CHECK(check_budget());
    if (value.is_string()) {
      if (argument.role == Role::command) return take_command(value, argument, Json::object());
      return tool_.kind == ToolKind::shell ? Result<>{} : read_text(text_at(value), argument);
    }
    if (argument.role == Role::content && tool_.kind == ToolKind::file_write && argument.name != "data") {
      content_bytes_ += to_line(value).size();
      return {};
    }
    if (value.is_object()) {
      if (argument.role == Role::path) BW_CHECK(read_keys_as_paths(value, argument));
      return read_object(value, argument.surroundings);
    }
    if (!value.is_array()) return {};
    const std::size_t parent_size = pointer_.size();
    for (std::size_t i = 0; i < value.size(); ++i) {
      pointer_ += concat("/", std::to_string(i));
      const bool is_argv = argument.role == Role::command && value[i].is_array() && holds_command(value[i]);
      BW_CHECK(is_argv ? take_command(value[i], argument, Json::object()) : read_value(value[i], argument));
      pointer_.resize(parent_size);
    }
    return {};
  }

  /// As in `"files": {"src/a.c": "..."}`. A key has no JSON Pointer, so it can't be rewritten.
  Result<> read_keys_as_paths(const Json& object, const Argument& argument) {
    for (const auto& entry : object.items()) {
      if (entry.key().find_first_of("/.") == kNowhere) continue;
      BW_CHECK(check_budget());
      effect_bytes_ += argument.surroundings.cwd.size() + pointer_.size();
      add(Touches{
          {absolute_path(entry.key(), argument.surroundings), {}}, tool_.access, tool_.recursive, pointer_});
    }
    return {};
  }

  Result<> take_command(const Json& value, const Argument& argument, const Json& parent) {
    effect_bytes_ += argument.surroundings.cwd.size();
    BW_CHECK(check_budget());
    auto further = parent.find("args");
    if (further == parent.end()) further = parent.find("arguments");
    commands_.push_back({.value = value,
                         .arguments = further != parent.end() && further->is_array() ? &*further : nullptr,
                         .may_be_list = argument.name.ends_with('s'),
                         .may_be_prose = tool_.kind != ToolKind::shell && !is_code_tool(),
                         .cwd = argument.surroundings.cwd});
    return {};
  }

  /// An array holds statements if it is SQL, and lines otherwise.
  void take_code(const Json& value, const CodeArgument& argument, const std::string& cwd) {
    if (!argument.language) {
      has_unread_code_ = true;
      return;
    }
    Strings texts = value.is_array() ? value.get<Strings>() : Strings{value.get<std::string>()};
    if (argument.language != Language::sql) texts = {join(texts, "\n")};
    for (std::string& text : texts) {
      reader_.budget().allocate(sizeof(RunsCode) + cwd.size());
      RunsCode code{
          .language = *argument.language, .code = std::move(text), .cwd = cwd, .dialect = argument.dialect};
      if (argument.is_guess && !reader_.parses(code)) {
        code.language = Language::javascript;
        if (!reader_.parses(code)) code.language = *argument.language;
      }
      code_.push_back(std::move(code));
    }
  }

  /// It comes before any command, so that it is the first source.
  void read_own_code() {
    if (!code_.empty()) found_.syntax_error = reader_.read_together(code_);
    if (has_unread_code_ || (is_code_tool() && code_.empty() && commands_.empty())) {
      found_.syntax_error =
          has_unread_code_ ? "the gate doesn't read its language" : "no argument holds code";
      add(RunsUnreadCode{has_unread_code_ ? "unknown" : std::string{name_of(tool_.kind)}});
    }
    found_.is_code_tool = !code_.empty() || found_.syntax_error.has_value();
  }

  Result<> read_text(std::string_view text, const Argument& argument) {
    if (argument.role == Role::content) content_bytes_ += text.size();
    if (argument.role == Role::patch) return read_patch(text, argument);
    const bool may_be_path = argument.role == Role::path || argument.role == Role::likely_path ||
                             argument.role == Role::possible_path;
    if (text.empty() || (!may_be_path && argument.role != Role::url)) return {};
    if (const auto path = path_of_file_url(text)) {
      add_path(*path, argument, {.length = text.size(), .is_url = true});
    } else if (is_path(text, argument)) {
      add_path(absolute_path(text, argument.surroundings), argument, {.length = text.size()});
    } else if (argument.role == Role::url || text.find("://") != kNowhere) {
      if (auto connects = connection_to(text, "")) add(std::move(*connects));
    }
    const bool searches =
        tool_.kind == ToolKind::file_read && (tool_.recursive || tool_.access == Access::look);
    return searches && may_be_path ? read_pattern(text, argument) : Result<>{};
  }

  /// These paths aren't spelt in the call, so they can't be rewritten.
  Result<> read_pattern(std::string_view pattern, const Argument& argument) {
    for (const std::string& reading : other_readings(pattern, reader_.budget())) {
      if (!is_path(reading, argument)) continue;
      const std::string path = absolute_path(reading, argument.surroundings);
      effect_bytes_ += path.size() + pointer_.size() + sizeof(Effect);
      BW_CHECK(check_budget());
      add(Touches{{path, path.find_first_of("*?[") == kNowhere ? "" : path},
                  tool_.access,
                  tool_.recursive,
                  pointer_});
    }
    return {};
  }

  bool is_path(std::string_view text, const Argument& argument) const {
    const Role role = argument.role;
    if (is_one_of(argument.name, {"input", "output"}) && text.find(' ') != kNowhere) return false;
    if (role == Role::url) return is_file_tool() && text.find("://") == kNowhere;
    if (starts_as_path(text)) return true;
    if (role == Role::possible_path) return argument.name == "pattern" && text.find("/../") != kNowhere;
    if (is_file_tool() || text.find("/../") != kNowhere) return true;
    if (text.find("://") != kNowhere) return false;
    return role == Role::path || (text.find('/') != kNowhere && text.find_first_of(" \n") == kNowhere);
  }

  Result<> read_patch(std::string_view text, const Argument& argument) {
    if (tool_.kind != ToolKind::file_write && !has_listed_word(tool_.name, "patch apply")) {
      const Argument other{argument.name, Role::possible_path, argument.surroundings};
      return is_code_tool() ? Result<>{} : read_text(text, other);
    }
    content_bytes_ += text.size();
    for (const PatchedFile& file : files_in_patch(text)) {
      BW_CHECK(check_budget());
      const auto offset = static_cast<std::size_t>(file.name.data() - text.data());
      add_spelt({{absolute_path(file.name, argument.surroundings), {}}, file.access, false, pointer_},
                {.offset = offset, .length = file.name.size()});
    }
    return {};
  }

  void add_path(const std::string& path, const Argument& argument, Spelling spelling) {
    Touches touches{{path, {}}, tool_.access, tool_.recursive, pointer_};
    if (tool_.kind != ToolKind::file_write && path.find_first_of("*?[") != kNowhere) touches.path.glob = path;
    bool also_reads = false;
    if (tool_.kind == ToolKind::file_write && names_a_source(argument.name)) {
      also_reads = has_listed_word(tool_.name, "move rename");
      touches.recursive = true;
      touches.access = tool_.name.starts_with("copy") ? Access::read : touches.access;
      if (also_reads) touches.access = Access::remove;
    } else if (tool_.kind == ToolKind::fetch && spelling.is_url) {
      touches.access = Access::read;
    } else if ((tool_.kind == ToolKind::file_read || tool_.access == Access::read) &&
               names_a_destination(argument.name)) {
      touches.access = Access::write;
    } else if (!is_file_tool() && touches.access == Access::write) {
      also_reads = !names_a_destination(argument.name) &&
                   !has_listed_word(tool_.name, "write save create append edit update list");
    }
    if (also_reads) add(Touches{touches.path, Access::read, touches.recursive, pointer_});
    if (touches.access == Access::write) touches.path.glob.clear();  // Tools don't write to patterns.
    add_spelt(std::move(touches), spelling);
  }

  void add_spelt(Touches touches, Spelling spelling) {
    has_path_ = true;
    effect_bytes_ += touches.path.text.size() + touches.argument.size() + sizeof(Effect);
    spelling.effect = found_.effects.size();
    found_.spellings.push_back(spelling);
    add(std::move(touches));
  }

  const Tool& tool_;
  Inspection found_;
  CodeReader reader_;
  std::vector<RunsCode> code_;  ///< The tool's own.
  std::vector<CommandArgument> commands_;
  std::string pointer_;  ///< Of the value being read.
  std::size_t effect_bytes_ = 0;
  std::uint64_t content_bytes_ = 0;
  bool has_unread_code_ = false;
  bool has_path_ = false;
};

}  // namespace

Tool tool_of(const Call& call, const std::map<std::string, std::string>& declared_kinds) {
  return identify_tool(call.tool, text_at(call.args, "command"), declared_kinds);
}

Result<Inspection> inspect_call(const Call& call, const Tool& tool, const Surroundings& surroundings) {
  if (!call.args.is_object() && !call.args.is_null()) return fail("`args` is not an object");
  std::size_t bytes = 0;
  BW_CHECK(check_limits(call.args, 0, bytes));
  try {
    return Inspector{tool, surroundings.home, bytes}.inspect(call.args, surroundings);
  } catch (const LimitPassed& limit) {
    return fail(limit.what());
  }
}

}  // namespace blastwall

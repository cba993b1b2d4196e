#include "base/files.hpp"
#include "base/path.hpp"
#include "doors/agents/event.hpp"
#include "doors/agents/shell_words.hpp"
#include "inspect/argument_roles.hpp"
#include "inspect/names.hpp"
#include "inspect/program.hpp"
#include "policy/settings.hpp"

namespace blastwall::agents {
namespace {

/// Gemini CLI splits its prompt at each of JavaScript's spaces.
std::string with_plain_spaces(std::string text) {
  constexpr std::string_view kSpaces =
      "\t \n \v \f \r \u00a0 \u1680 \u2000 \u2001 \u2002 \u2003 \u2004 \u2005 \u2006 \u2007 \u2008 \u2009 "
      "\u200a \u2028 \u2029 \u202f \u205f \u3000 \ufeff";
  for (const std::string_view space : split(kSpaces, ' ')) {
    for (std::size_t at = text.find(space); at != std::string::npos; at = text.find(space, at))
      text.replace(at, space.size(), space.size(), ' ');
  }
  return text;
}

Strings urls_in(const std::string& prompt) {
  constexpr std::string_view kSchemeLetters = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ";
  const std::string text = with_plain_spaces(prompt);
  Strings urls;
  for (std::string_view word : split(text, ' ')) {
    const std::size_t slashes = word.find("://");
    if (slashes == std::string_view::npos) continue;
    word = word.substr(0, word.find_last_not_of(".,;!?)>\"'") + 1);
    const std::size_t start = word.substr(0, slashes).find_last_not_of(kSchemeLetters) + 1;
    urls.emplace_back(word.substr(start));
    // To a URL parser, `https:host/?https://other` leads to the first host.
    const std::string first = lowercase(word.substr(0, word.find(':')));
    if (first.size() < slashes && is_one_of(first, {"http", "https"}))
      urls.push_back(concat(first, "://", word.substr(word.find_first_not_of("/\\", first.size() + 1))));
  }
  return urls;
}

/// The gate knows a path by its argument's name. A tool that nobody knows may have any name for one.
void find_paths(const Json& value, std::string_view name, const std::string& cwd, Strings& paths) {
  if (value.is_structured()) {
    for (const auto& [key, member] : value.items())
      find_paths(member, value.is_array() ? name : key, cwd, paths);
    return;
  }
  const std::string& text = text_at(value);
  if (!is_listed(text, "/* ~/* ../* ./*") || text == "/" || role_of(snake_case(name)) != Role::data) return;
  const std::string path = join_path(cwd, expand_home(text, home_folder()));
  if (link_status(path)) paths.push_back(path);
}

void take_unlisted(Event& event) {
  Json& args = event.call.args = event.input;
  if (event.call.tool.starts_with("mcp_")) return;  // A server doesn't follow the shell's folder.
  const std::string cwd = join_path(event.cwd, expand_home(text_at(event.input, "cwd"), home_folder()));
  Strings paths;
  find_paths(event.input, "", cwd, paths);
  if (!paths.empty()) args["other_paths"] = paths;
  args["cwd"] = text_at(event.input, "cwd").empty() ? event.cwd : cwd;
}

/// Has the gate judge each path that the agent may take these for.
Result<> take_other_readings(const Json& given, Event& event) {
  Strings others;
  for (const Json& each : Json(given)) {
    const std::string& path = text_at(each);
    if (!trim(path).empty() && trim(path) != path) others.emplace_back(trim(path));
    if (path.empty() || event.agent->other_readings == nullptr) continue;
    BW_TRY(const Strings readings, event.agent->other_readings(path, event));
    others.insert(others.end(), readings.begin(), readings.end());
  }
  if (!others.empty()) event.call.args["other_paths"] = others;
  return {};
}

Strings urls_to_fetch(const Json& input, std::span<const std::string_view> fields) {
  Strings urls = contains(fields, "prompt") ? urls_in(text_at(input, "prompt")) : Strings{};
  if (std::string url = text_at(input, "url"); !url.empty()) urls.push_back(std::move(url));
  return urls;
}

void take_file_fields(std::span<const std::string_view> fields, Event& event) {
  Json& args = event.call.args;
  for (const std::string_view field : fields) {
    if (event.input.contains(field)) args[field] = event.input[field];
  }
  const Json& first = member_at(event.input, fields[0]);
  if (first.is_array() ? first.empty() : text_at(first).empty()) args[fields[0]] = event.cwd;
}

/// Of each field's names, the one that the input uses. Agents rename them between releases.
Result<std::vector<std::string_view>> fields_in(const ToolRow& row, const Json& input) {
  std::vector<std::string_view> fields;
  for (const std::string_view field : split(row.fields, ' ')) {
    std::vector<std::string_view> used = split(field, '|');
    const std::string_view usual = used[0];
    std::erase_if(used, [&](std::string_view name) {
      return !input.contains(name) || (!input[name].is_structured() && text_at(input, name).empty());
    });
    // The agent might act on the one that wasn't judged.
    if (fields.empty() && used.size() > 1)
      return fail(concat("its `tool_input` has both `", used[0], "` and `", used[1], "`"));
    fields.push_back(used.empty() ? usual : used[0]);
  }
  return fields;
}

std::optional<std::string> command_in(const Json* given) {
  if (given != nullptr && given->is_string()) return given->get<std::string>();
  if (given == nullptr || !given->is_array() || given->empty()) return std::nullopt;
  Strings words;
  for (const Json& word : *given) {
    if (!word.is_string()) return std::nullopt;
    words.push_back(text_at(word));
  }
  return line_of(words);
}

Result<> take_fields(const ToolRow& row, Event& event) {
  BW_TRY(const std::vector<std::string_view> fields, fields_in(row, event.input));
  const std::string first = text_at(event.input, fields[0]);
  const Json* given = event.input.contains(fields[0]) ? &event.input[fields[0]] : nullptr;
  const auto lacking = [&] { return fail(concat(event.call.tool, " has no text in `", fields[0], "`")); };
  Json& args = event.call.args;
  args["cwd"] = event.cwd;
  event.subject = first;
  if (!row.name_for_gate.empty()) event.call.tool = row.name_for_gate;
  switch (row.form) {
    case Form::shell:
    case Form::optional_shell: {
      const std::optional<std::string> command = command_in(given);
      if (!command || (given->is_array() && !event.agent->shell.takes_argv)) return lacking();
      if (const std::string folder = text_at(event.input, fields.back());
          fields.size() > 1 && !folder.empty())
        args["cwd"] = normalize_path(join_path(event.cwd, folder));
      args["command"] = *command;
      event.is_shell = true;
      event.command_field = fields[0];
      return {};
    }
    case Form::patch:
      if (first.empty()) return lacking();
      args["patch"] = first;
      return {};
    case Form::many_files:
      if (given == nullptr) return lacking();
      args["paths"] = *given;
      return take_other_readings(*given, event);
    case Form::fetch:
      if (first.empty() && text_at(event.input, "url").empty()) return lacking();
      args["urls"] = urls_to_fetch(event.input, fields);
      event.subject = args["urls"].empty() ? "" : text_at(args["urls"][0]);
      return {};
    default:
      if (first.empty() && (row.form == Form::file || (given != nullptr && given->is_object())))
        return lacking();
      take_file_fields(fields, event);
      if (row.form == Form::search)
        args["glob"] = concat(text_at(event.input, "glob"), " ", text_at(event.input, "include"), " ",
                              text_at(event.input, "include_pattern"));
      return given != nullptr ? take_other_readings(*given, event) : Result<>{};
  }
}

Result<> take_listed(const ToolRow& row, Event& event) {
  if (row.form == Form::beyond_wall)
    event.refusal = beyond_the_wall(event.call.tool + " would act on the desktop");
  event.is_bookkeeping = row.form == Form::bookkeeping ||
                         (row.form == Form::optional_file && text_at(event.input, row.fields).empty());
  if (event.is_bookkeeping || row.form == Form::report || row.form == Form::beyond_wall) return {};
  if (row.form == Form::foreign_shell)
    return fail(concat(event.call.tool, " can't be put behind the wall; use Bash"));
  return take_fields(row, event);
}

}  // namespace

Finding beyond_the_wall(std::string_view what) {
  return {.phase = "A",
          .violation_type = "tool_whitelist",
          .rule = "tool.beyond_wall",
          .detail = concat(what, ", where no wall holds it"),
          .hint = "Do the work with the tools that run here, or ask the user to do this step."};
}

Result<> take_call(Json& fields, Event& event) {
  if (event.agent->prepare != nullptr) BW_CHECK(event.agent->prepare(fields, event));
  event.call.tool = text_at(fields, "tool_name");
  if (event.call.tool.empty()) return fail("it has no `tool_name`");
  event.input = std::move(fields["tool_input"]);
  event.output = std::move(fields["tool_response"]);
  // Some tools take free text.
  if (event.input.is_string()) event.input = Json{{"input", std::move(event.input)}};
  if (!event.input.is_object()) return fail("its `tool_input` is not an object");
  for (const ToolRow& row : event.agent->tools) {
    const bool applies = row.form != Form::optional_shell || event.input.contains(row.fields);
    if (applies && is_listed(event.call.tool, row.names)) return take_listed(row, event);
  }
  take_unlisted(event);
  return {};
}

}  // namespace blastwall::agents
